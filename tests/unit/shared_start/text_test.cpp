#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "shortcut/preamble/directives.h"
#include "shortcut/preamble/preprocessed_text.h"
#include "shortcut/precompiled_header/repetition.h"
#include "shortcut/precompiled_header/text_check.h"
#include "shortcut/precompiled_header/warnings.h"
#include "shortcut/shared_start/grouping.h"
#include "support/error.h"

namespace cubake {
namespace {

std::string text_of(const Words& pieces) {
  return join(*rc::gen::container<Words>(rc::gen::elementOf(pieces)), "");
}

Words arguments_in(std::string_view text) {
  Words arguments;
  for (const Directive& directive : leading_directives(text))
    arguments.emplace_back(directive.argument);
  return arguments;
}

RC_GTEST_PROP(LeadingDirectives, ReadAlikeWithAByteOrderMarkAndCarriageReturns, ()) {
  const std::string text =
      text_of({"#include <a>", " # define X 1 ", "\n", "\n", "/*", "*/", "//", "\\", "x"});
  RC_ASSERT(arguments_in("\xEF\xBB\xBF" + replace_all(text, "\n", "\r\n")) == arguments_in(text));
}

TEST(LeadingDirectives, StopAtWhatMayHideOrJoinALine) {
  for (const char* line :
       {"#define A \\\n", "// \\\n", "#define A /*\n", "#include NAME\n", "int a;\n"}) {
    EXPECT_EQ(arguments_in(std::string("#include <a>\n") + line + "#include <b>\n"), Words{"<a>"})
        << line;
  }
}

RC_GTEST_PROP(PreprocessedText, ACutKeepsEveryLineOfCodeInOrder, ()) {
  std::string text = "# 0 \"main\"\n";
  std::vector<size_t> lines{0};
  const auto leave = [&] {
    lines.pop_back();
    text += "# " + std::to_string(++lines.back() + 1) +
            (lines.size() == 1 ? " \"main\" 2\n" : " \"h\" 2\n");
  };
  for (const int action : *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 3))) {
    if (action == 0) {
      text += "# 1 \"h\" 1\n";
      lines.push_back(0);
    } else if (action == 1 && lines.size() > 1) {
      leave();
    } else {
      text += "code" + std::to_string(text.size()) + "\n\n";
    }
  }
  while (lines.size() > 1) leave();
  const auto code_in = [](std::string_view all) {
    Words code;
    for (const std::string_view line : split_fields(all, "\n")) {
      if (!line.starts_with('#')) code.emplace_back(line);
    }
    return code;
  };

  const PreprocessedText whole(text);
  const auto place = *rc::gen::container<std::vector<size_t>>(3, rc::gen::inRange<size_t>(0, 4));
  const PreprocessedText joined(whole.start(place, "main") + whole.rest(place));
  RC_ASSERT(code_in(joined.text()) == code_in(text));
}

TEST(PreprocessedText, RefusesMarkersThatDoNotNest) {
  for (const char* text : {"", "code\n", "# 1 \"a\"\n# 1 \"b\" 1\n", "# 1 \"a\"\n# 1 \"b\" 2\n"}) {
    EXPECT_THROW(PreprocessedText{text}, Error) << text;
  }
}

RC_GTEST_PROP(Warnings, WithNoPragmaEveryByteStays, ()) {
  const std::string text =
      text_of({"a.h:1:2: warning: x [-Wx]", ": note: ", "  1 | y", "\n", "\x1b[", "m"});
  RC_ASSERT(without_silenced(text, Pragmas("")) == text);
}

TEST(Warnings, ASilencedOneGoesWithItsNotesEvenInColour) {
  const Pragmas pragmas(
      "# 1 \"a.h\"\n#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Wx\"\nquiet\n"
      "#pragma GCC diagnostic pop\nloud\n");
  const std::string kept = "a.h:5:1: warning: w [-Wx]\n    5 | loud\na.h:3:1: warning: w [-Wy]\n";
  EXPECT_EQ(
      without_silenced("a.h: In function 'f':\n\x1b[01m\x1b[Ka.h:3:1:\x1b[m\x1b[K warning: w "
                       "[\x1b[01;35m\x1b[K-Wx\x1b[m\x1b[K]\n    3 | quiet\nb.h:1:1: note: n\n" +
                           kept,
                       pragmas),
      kept);
  EXPECT_EQ(pragmas.to_repeat(), "");
}

TEST(Repetition, OnlyMacrosThatEndAsTheyWereMayComeAgain) {
  EXPECT_TRUE(changes_nothing("#define A 1\ncode\n", "# 1 \"a\"\n \n#undef A\n#define A 1\n"));
  EXPECT_FALSE(changes_nothing("#define A 1\n#undef A\n", "#define A 1\n"));
  EXPECT_FALSE(changes_nothing("code\n", "code\n"));
}

const Words kAccepted{
    "int plain(register int n);\n",
    "namespace a { extern \"C\" { int b() __asm__(\"c\") __attribute__((__pure__, const)); } }\n",
    "struct [[nodiscard, __gnu__::__aligned__(8)]] alignas(8) S { void f() { asm(\"nop\"); } };\n",
    "auto text = R\"(\n#pragma weak x\n[[gnu::constructor]])\";\n",
    "#pragma pack(push, 2)\n#pragma pack(4)\n#pragma pack(pop)\n",
    "#pragma GCC push_options\n#pragma GCC target(\"avx\")\n#pragma GCC pop_options\n",
    "#if 0\n#pragma GCC visibility push(hidden)\n#endif\n",
    "# 3 \"a.h\" 1\n#define A __attribute__((constructor))\n"};
const Words kRefused{"__attribute__((unused, __constructor__(101))) void f();\n",
                     "void g() { static A a [[gnu::init_priority(200)]]; }\n",
                     "[[using gnu: destructor(101)]] void f();\n",
                     "int f() __attribute((from_a_later_gcc));\n",
                     "namespace n { register int r asm(\"r12\"); }\n",
                     "extern \"C\" { __extension__ asm(\".set a, b\"); }\n",
                     "#pragma weak f\n",
                     "#pragma omp declare target\n",
                     "#pragma pack(push, name, 1)\n",
                     "#pragma GCC optimize(\"O0\")\n",
                     "#pragma GCC diagnostic error \"-Wall\"\n",
                     "#pragma GCC visibility push(hidden)\n",
                     "#pragma pack(1)\n",
                     "#pragma GCC target(\"avx\")\n",
                     "#ident \"a\"\n"};

RC_GTEST_PROP(TextCheck, FindsTheFirstRefusedConstructAmongAcceptedOnes, ()) {
  const std::string before = text_of(kAccepted);
  RC_ASSERT_FALSE(TextCheck(before, false).refusal().has_value());
  for (const std::string& refused : kRefused) {
    const TextCheck check(before + refused + *rc::gen::elementOf(kAccepted), false);
    const size_t offset = check.refusal().value_or(Refusal{std::string::npos, ""}).offset;
    RC_ASSERT(offset >= before.size());
    RC_ASSERT(offset < before.size() + refused.size());
  }
}

TEST(TextCheck, RefusesWhatItCannotReadAndTargetsInC) {
  EXPECT_TRUE(TextCheck("<:<:gnu::constructor(101):>:> void f();\n", false).refusal());
  EXPECT_TRUE(TextCheck("namespace open {\n", false).refusal());
  EXPECT_TRUE(TextCheck(kAccepted[5], true).refusal());
}

TEST(TextCheck, LetsTheRestLabelOnlyItsOwnNames) {
  const TextCheck check("inline int early() { return local(); }\n", false);
  EXPECT_TRUE(check.refusal_of_rest("void f() { int (early)() noexcept asm(\"x\"); }\n"));
  EXPECT_FALSE(check.refusal_of_rest("int local() asm(\"x\");\n#pragma pack(1)\n"));
}

TEST(TextCheck, TheRestMayMakeOnlyKnownWarningsErrors) {
  const TextCheck check("struct S;\n", false);
  EXPECT_TRUE(
      check.refusal_of_rest("#pragma GCC diagnostic error \"-Wmismatched-tags\"\nclass S;\n"));
  EXPECT_FALSE(check.refusal_of_rest("#pragma GCC diagnostic error \"-Wshadow\"\nint a;\n"));
}

TEST(BestCut, WeighsALongerStartAgainstMoreFiles) {
  const auto work = [](size_t length) { return 100.0 + static_cast<double>(length); };
  EXPECT_EQ(best_cut({9, 1, 1, 1}, work, 1).length, 1);
  EXPECT_EQ(best_cut({90, 1, 1, 1}, work, 1).length, 90);
  EXPECT_EQ(best_cut({90}, work, 2).length, 0);
}

TEST(TextCheck, TheRestMayNotRedeclareAnInternalVariable) {
  const TextCheck check(
      "static int a = 2, b; const int c = 3; namespace n { static int d[2]; } static int "
      "(*e)(int);\n"
      "static int f(1); extern int outer; extern \"C\" { static int g; } int call(int "
      "parameter);\n"
      "template <class> class allocator; typedef long size; using T = int; static struct S h;\n",
      false);
  for (const std::string name : {"a", "b", "c", "d[]", "(*e)(int)", "f", "g", "h"}) {
    EXPECT_TRUE(check.refusal_of_rest("extern int " + name + ";")) << name;
  }
  EXPECT_TRUE(check.refusal_of_rest("extern int a __attribute((unused));"));
  EXPECT_FALSE(check.refusal_of_rest("extern inline a __attribute((leaf)) length();"));
  EXPECT_FALSE(check.refusal_of_rest(
      "extern int outer, parameter, allocator, size, call(int a); int x = a;"));
}

// libstdc++ has them from gcc 13 and gcc 15 on.
TEST(TextCheck, AcceptsTheAttributesOfNewerStandardLibraries) {
  const char* text =
      "enum [[gnu::flag_enum]] E {}; [[gnu::noclone]] void f(int n) { "
      "__attribute__((__assume__(n))); }";
  EXPECT_FALSE(TextCheck(text, false).refusal());
}

}  // namespace
}  // namespace cubake
