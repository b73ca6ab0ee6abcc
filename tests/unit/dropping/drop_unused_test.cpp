#include "shortcut/dropping/drop_unused.h"

#include <gmock/gmock.h>

#include <random>

#include "shortcut/dropping/host_bodies.h"
#include "support/error.h"
#include "support/text.h"
#include "unit/dropping/texts.h"

namespace cubake::dropping {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string reduced(std::string_view header, std::string_view own = "") {
  return drop_unused(preprocessed(header, own));
}

auto lacks(const std::string& part) { return Not(HasSubstr(part)); }

TEST(Dropping, KeepsWhatIsNamedAndWhatThatNames) {
  EXPECT_THAT(reduced("struct Part {}; struct Whole { Part part; }; struct Spare {};", "Whole w;"),
              AllOf(HasSubstr("struct Part"), HasSubstr("struct Whole"), lacks("Spare")));
}

TEST(Dropping, KnowsScopes) {
  EXPECT_THAT(
      reduced("namespace a { int f(char); } namespace b { int f(long); }", "int x = a::f(1);"),
      AllOf(HasSubstr("f(char)"), lacks("f(long)")));
}

TEST(Dropping, KeepsTheShapeOfAClass) {
  EXPECT_THAT(
      reduced("struct S { int field; virtual void slot(); S(long); void plain(); };", "S* s;"),
      AllOf(HasSubstr("field"), HasSubstr("slot"), HasSubstr("S(long)"), lacks("plain")));
}

TEST(Dropping, KeepsWhatHasAnEffect) {
  for (const char* declaration :
       {"int external() { return 1; }", "int variable = 1;",
        "static __attribute__((device)) int d;", "static __attribute__((global)) void kernel() {}",
        "template struct Box<int>;", "inline __attribute__((used)) void marked() {}"}) {
    const std::string text(declaration);
    EXPECT_THAT(reduced("template <class T> struct Box {};\n" + text),
                HasSubstr(text.substr(0, text.find('{'))));
  }
}

TEST(Dropping, StubsOnlyBodiesThatRunOnTheHost) {
  const std::string header = R"(
    inline int host() { return 1; }
    template <class T> int generic(T) { return 2; }
    constexpr int constant() { return 3; }
    inline auto deduced() { return 4; }
    inline __attribute__((device)) int device() { return 5; })";
  EXPECT_THAT(reduced(header, "int x = host() + generic(0) + constant() + deduced() + device();"),
              AllOf(lacks("return 1"), lacks("return 2"), HasSubstr("return 3"),
                    HasSubstr("return 4"), HasSubstr("return 5"), HasSubstr(kStubMark)));
}

TEST(Dropping, KeepsTemplatesWholeWhereTheyMayReachAKernel) {
  const std::string header = R"(
    template <class T> __attribute__((global)) void kernel() {}
    template <class T> struct Buffer { Buffer() { kernel<T><<<1, 1>>>(); } };
    template <class T> void make() { new T; })";
  EXPECT_THAT(reduced(header, "void f() { make<int>(); }"), lacks("new T"));
  EXPECT_THAT(reduced(header, "void f() { make<Buffer<int>>(); }"), HasSubstr("new T"));
}

TEST(Dropping, KeepsAnUnusedFunctionThatInstantiatesTheUsersKernel) {
  const std::string text =
      "# 1 \"a.cu\"\n"
      "template <class T> __attribute__((global)) void kernel() {}\n" +
      preprocessed("inline void idle() { kernel<int><<<1, 1>>>(); }", "");
  EXPECT_THAT(drop_unused(text), HasSubstr("kernel<int><<<"));
}

TEST(Dropping, DropsAnOperatorOnlyIfNoOperandCanFit) {
  const std::string header = R"(
    struct Closed {}; struct Open { Open(int); };
    bool operator==(const Closed&, const Closed&);
    bool operator==(const Open&, const Open&);)";
  EXPECT_THAT(reduced(header), AllOf(lacks("Closed"), HasSubstr("const Open&")));
  EXPECT_THAT(reduced(header, "Closed c;"), HasSubstr("const Closed&"));
}

TEST(Dropping, ANameThatIsLookedUpStillHidesOthers) {
  EXPECT_THAT(reduced("namespace n { struct A {}; void f(A); int operator+(A, A); }",
                      "namespace n { void g() { f(1); } }"),
              AllOf(lacks("struct A"), HasSubstr("void f();"), HasSubstr("operator +(")));
}

TEST(Dropping, KeepsLiteralOperatorsByTheirSuffix) {
  const std::string header = R"(int operator""_a(long double); int operator""_b(const char*);)";
  EXPECT_THAT(reduced(header, "int x = 1.5e+3_a;"), AllOf(HasSubstr("\"\"_a"), lacks("_b")));
}

TEST(Dropping, PragmasGoWithWhatTheyBindTo) {
  EXPECT_THAT(reduced("#pragma nv_exec_check_disable\ntemplate <class T> void f();\n"
                      "#pragma pack(1)\nstruct S {};\n#pragma novel\nvoid bound();"),
              AllOf(lacks("nv_exec_check_disable"), HasSubstr("#pragma pack(1)"), lacks("struct S"),
                    HasSubstr("#pragma novel\nvoid bound();")));
}

TEST(Dropping, RefusesWhatItCannotFollow) {
  EXPECT_THROW(reduced("void f() {"), Error);
  EXPECT_THROW(reduced(std::string(300, '(') + std::string(300, ')')), Error);
  EXPECT_THROW(reduced("", "Task f() { co_return; }"), Error);
}

TEST(HostBodies, ComeBackAtTheirOwnLines) {
  HostBodies bodies;
  const std::string stubbed =
      bodies.take_out(preprocessed("\ninline int f() {\n  return 1;\n}", "int g() { return 2; }"));
  EXPECT_THAT(stubbed, AllOf(lacks("return 1"), HasSubstr("return 2")));
  EXPECT_EQ(bodies.put_back("# 7 \"x.h\" 3\n\n# 9\nint f() { for (; ;) { "
                            "__asm__(\".body_taken_by_cubake 0\"); }  } int h;\n"),
            "# 7 \"x.h\" 3\n\n# 9\nint f() \n# 2 \"/t/c10/macros/Macros.h\"\n{\n  return 1;\n}"
            "\n# 9 \"x.h\" 3\n int h;\n");
}

TEST(HostBodies, StayWhereTheFrontEndHasWorkToDo) {
  for (const char* header :
       {"inline void f() { kernel<<<1, 1>>>(); }", "template <class T> void f() { g(); }",
        "inline void f() { g([] __attribute__((device)) {}); }", "constexpr int f() { return 1; }",
        "inline bool f() { return __nv_is_extended_device_lambda_closure_type(int); }",
        "inline int f() { return __builtin_LINE(); }",
        "int here(int = __builtin_LINE()); void log(int = here()); inline void f() { log(); }",
        "struct At { At(char, int = __builtin_LINE()); }; inline At f() { return 'a'; }",
        "inline void f() {\n#pragma unroll\nfor (;;); }"}) {
    const std::string text = preprocessed(header, "");
    EXPECT_EQ(HostBodies().take_out(text), text);
  }
}

TEST(HostBodies, EachMarkMustComeBackOnce) {
  HostBodies bodies;
  const std::string stubbed = bodies.take_out(preprocessed("inline int f() { return 1; }", ""));
  EXPECT_THROW(bodies.put_back("int f();"), Error);
  EXPECT_THROW(bodies.put_back(stubbed + stubbed), Error);
  EXPECT_THROW(bodies.put_back(replace_all(stubbed, "{__asm__", "\n{__asm__")), Error);
}

std::string random_header(std::mt19937& random, int depth = 0) {
  static const auto words = split_fields(
      "a b c a b c ; ; ; , :: < > = * & ~ : . -> ... 1 \"s\" int void auto struct enum namespace "
      "template typename using typedef operator friend inline static extern constexpr virtual "
      "requires decltype __attribute__((global)) \n \n",
      " ");
  std::string text;
  for (auto count = random() % 14; count > 0; --count) {
    if (depth < 3 && random() % 5 == 0) {
      const size_t kind = random() % 3;
      text += "({["[kind] + random_header(random, depth + 1) + ")}]"[kind];
    } else {
      text.append(words[random() % words.size()]) += ' ';
    }
  }
  return text;
}

TEST(Dropping, NeverMovesALineOrTouchesOwnText) {
  std::mt19937 random(1);
  int read = 0;
  for (int round = 0; round < 2000; ++round) {
    const std::string own = "int own = a(b);";
    const std::string text = preprocessed(random_header(random) + ";" + random_header(random), own);
    try {
      HostBodies bodies;
      for (const std::string& result : {drop_unused(text), bodies.take_out(text)}) {
        ASSERT_EQ(std::count(result.begin(), result.end(), '\n'),
                  std::count(text.begin(), text.end(), '\n'))
            << text;
        ASSERT_THAT(result, testing::EndsWith("\n" + own + "\n")) << text;
      }
      ++read;
    } catch (const Error&) {
      continue;
    }
  }
  EXPECT_GT(read, 1000);
}

}  // namespace
}  // namespace cubake::dropping
