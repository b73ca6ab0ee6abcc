#include "unit/shared_start/builds.h"

namespace cubake {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class PrecompiledPreamble : public SharedBuild {
 protected:
  void expect_precompiled(const std::vector<Plan>& plans) {
    for (const Plan& plan : plans) {
      Built built = build_and_compare(plan);
      EXPECT_THAT(built.shortcuts[StepKind::kCompile], ElementsAre("precompiled-header"))
          << built.notes;
    }
  }

  void expect_plain(const std::vector<Plan>& plans) {
    for (const Plan& plan : plans) {
      EXPECT_THAT(build_and_compare(plan).shortcuts[StepKind::kCompile], IsEmpty());
    }
  }

  const std::string heavy_ = "#include <heavy.h>\n";
};

TEST_F(PrecompiledPreamble, GivesThePlainObjectAndDepfileForAHostileHeader) {
  write("shared.h", R"(#pragma once
#include <assert.h>
int enrol(const char*, int);
namespace { struct Enrolled { int id = enrol(__FILE__, __COUNTER__); } enrolled; }
static int calls;
template <class T> struct Width { static const int value = 1; };
template <> struct Width<long> { static const int value = SCALE; };
inline int pick(double) { return 1; }
template <class T> int use(T x) { assert(x); return ++calls + pick(x) + Width<T>::value; }
struct Base { virtual ~Base() {} virtual int get() { return 1; } };
)");
  const auto plans = announce_all(
      "// A comment.\n#define SCALE 8\n#include <assert.h>\n" + heavy_ + "#include \"shared.h\"\n",
      "namespace { int own = enrol(__FILE__, __COUNTER__ + __LINE__); }\n"
      "int f@(Base* b) { return use(@L + 1) + b->get() + own + Base().get(); }\n",
      {"-O2", "-g", "-MD", "-MF", "out.d", "-MT", "out.o"});
  expect_precompiled(plans);
  for (const Plan& plan : plans) {
    EXPECT_EQ(output_of(plan, kStagedDepfile), output_of(plan, "cubake-reference.d"));
  }
}

TEST_F(PrecompiledPreamble, SharesAcrossModuleNamesFoldersAndHeadersOfThePackage) {
  folder_ = sources_.path() + "/src/";
  write("src/base.h", "#ifdef EXTRA\n#include <stddef.h>\n#endif\n" + heavy_);
  std::vector<Plan> plans;
  for (const std::string name : {"one", "two", "three"}) {
    write("src/" + name + ".h", "#pragma once\n#include \"base.h\"\nint " + name + "();\n");
    plans.push_back(announce(folder_ + name + ".cpp",
                             "#include \"" + name + ".h\"\nint MODULE() { return 1; }\n",
                             {"-DMODULE=" + name, "-I" + name}));
  }
  expect_precompiled(plans);
}

TEST_F(PrecompiledPreamble, SharesBetweenCurrentFoldersAndEachObjectNamesItsOwn) {
  const auto plans = announce_apart(heavy_ + "int @() { return 1; }\n", {"-g"});
  expect_precompiled(plans);
  EXPECT_THAT(output_of(plans[1], kStagedObject), HasSubstr("/in-two"));
  EXPECT_THAT(output_of(plans[1], kStagedObject), Not(HasSubstr("/in-one")));
}

TEST_F(PrecompiledPreamble, KeepsCurrentFoldersApartIfAnOptionNamesAFileInThem) {
  write("in-one/own/n.h", "#pragma once\nconst int n = 1;\n");
  write("in-two/own/n.h", "#pragma once\nconst int n = 2;\n");
  write("in-three/own/n.h", "#pragma once\nconst int n = 3;\n");
  expect_plain(announce_apart(heavy_ + "#include <n.h>\nint @() { return n; }\n", {"-Iown"}));
}

TEST_F(PrecompiledPreamble, KeepsFilesApartByAMacroThatTheHeadersUse) {
  write("inc/tile.h",
        heavy_ + "#pragma once\n#define GLUE(a, b) a##b\nconst int tile = GLUE(TI, LE);\n");
  const auto narrow =
      announce_all("#include <tile.h>\n", "int f() { return tile; }\n", {"-DTILE=1"});
  const auto wide =
      announce_all("#include <tile.h>\n", "int f() { return tile; }\n", {"-DTILE=2"}, 1);
  for (const Plan& plan : {narrow[0], wide[0], narrow[1], narrow[2]}) build_and_compare(plan);
}

TEST_F(PrecompiledPreamble, ModulesStillShareOnceAnotherMacroHasSplitTheGroup) {
  write("inc/mode.h", "#pragma once\n" + heavy_ + "#ifdef FAST\nint fast;\n#endif\n");
  const std::string text = "#include <mode.h>\nint MODULE;\n";
  std::vector<Plan> plans;
  for (const std::string name : {"a", "b", "c"}) {
    plans.push_back(announce(name + ".cpp", text, {"-DFAST", "-DMODULE=" + name}));
  }
  const Plan slow = announce("slow.cpp", text, {"-DMODULE=slow"});
  expect_precompiled(plans);
  expect_plain({slow});
}

TEST_F(PrecompiledPreamble, ServesC) {
  compiler_ = "gcc";
  extension_ = ".c";
  expect_precompiled(announce_all(heavy_, "int class@(void) { return sizeof 'a'; }\n"));
}

TEST_F(PrecompiledPreamble, StopsBeforeAHeaderWithNoGuard) {
  write("inc/table.h", "static int row = 1;\n");
  expect_precompiled(announce_all(heavy_ + "#include <table.h>\n", "int f() { return row; }\n"));
}

TEST_F(PrecompiledPreamble, KeepsWarningsAndThePragmasThatSilenceThem) {
  write("inc/quiet.h", R"(#pragma once
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-compare"
template <class T> bool less(T a, unsigned b) { return a < b; }
#pragma GCC diagnostic pop
#pragma GCC diagnostic ignored "-Wunused-variable"
inline bool loud(int a, unsigned b) { return a < b; }
)");
  const auto plans = announce_all(
      "\n\n" + heavy_ + "#include <quiet.h>\n",
      "#define LESS(a, b) a < b\nbool f(int a, unsigned b) { int idle; return LESS(a, b); }\n"
      "bool g(int a) { return less(a, 1U); }\n",
      {"-Wall"});
  expect_precompiled(plans);
}

TEST_F(PrecompiledPreamble, LetsTheRestTurnWarningsOn) {
  write("inc/less.h", "#pragma once\ntemplate <class T> bool less(T a) { return a < 1U; }\n");
  const auto plans = announce_all(heavy_ + "#include <less.h>\n",
                                  "#pragma GCC diagnostic warning \"-Wsign-compare\"\n"
                                  "bool f(int a, unsigned b) { return less(a) || a < b; }\n");
  expect_precompiled(plans);
}

TEST_F(PrecompiledPreamble, EndsBeforeAHeaderWithSomethingThatGccWouldLose) {
  for (const std::string text :
       {"#pragma pack(1)\n", "__attribute__((constructor(101))) static void first() {}\n",
        "struct A { A(); };\nstatic A late, early [[gnu::init_priority(150)]];\n",
        "register long fixed asm(\"r12\");\n"}) {
    SCOPED_TRACE(text);
    write("inc/odd.h", "#pragma once\n" + text);
    expect_precompiled(announce_all(heavy_ + "#include <odd.h>\n",
                                    "struct S { char c; int n; };\n"
                                    "int f(int a) { return a + sizeof(S); }\n"));
  }
}

TEST_F(PrecompiledPreamble, IsNotMadeIfThatComesFirstEvenThroughAMacro) {
  write("inc/torch/api.h", "#pragma once\nAPI static void first() {}\n");
  const auto plans = announce_all(
      "#define API __attribute__((constructor(101)))\n#include <torch/api.h>\n" + heavy_, "");
  EXPECT_THAT(build_and_compare(plans[0]).notes, HasSubstr("the attribute constructor"));
  expect_plain({plans[1]});
}

TEST_F(PrecompiledPreamble, KeepsAllThatTheCheckAccepts) {
  write("inc/known.h", R"(#pragma once
#include <source_location>
#pragma pack(push, 1)
template <class T> struct Tight { char c; T n; };
#pragma pack(pop)
#pragma GCC visibility push(hidden)
template <class T> T hidden(T n) { return n; }
#pragma GCC visibility pop
#pragma GCC push_options
#pragma GCC target("avx2")
template <class T> T wide(T n) { return n * n; }
#pragma GCC pop_options
asm(".globl wanted");
struct [[gnu::abi_tag("tag"), gnu::packed]] Loud { Loud(); ~Loud(); char c; int n; };
static Loud first;
inline Loud second;
static thread_local Loud third;
template <class T> struct Holder { static inline Loud fourth; };
[[gnu::weak]] int maybe();
static int other() __attribute__((weakref("target"), copy(maybe)));
[[gnu::used, gnu::cold]] static int idle() { return 1; }
int labelled() asm("label");
static auto lambda = [](auto n) { asm volatile("nop"); return n; };
template <class T> int sum(T* p) {
  int total = 0;
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < 9; ++i) total += p[i];
  return total;
}
template <class T> auto where() { return std::source_location::current(); }
inline const char* file() { return __builtin_FILE(); }
)");
  folder_ = "inc/";
  expect_precompiled(announce_all(heavy_ + "#include \"known.h\"\n", R"(
static Loud own;
int f(int* p, float x) {
  return sizeof(Tight<int>) + hidden(*p) + wide(x) + third.n + Holder<int>::fourth.n + maybe() +
         other() + labelled() + lambda(x) + sum(p);
}
auto g(const char** name) { *name = file(); return where<int>(); }
)",
                                  {"-std=c++20", "-O1", "-fopenmp", "-fPIC",
                                   "-ffile-prefix-map=" + sources_.path() + "=/stable"}));
}

TEST_F(PrecompiledPreamble, IsNotUsedByAFileThatWouldGoOnDifferently) {
  for (const std::string name : {"add", "mul"}) {
    write(name + "/op.h", "#pragma once\n#include \"impl.h\"\n");
    write(name + "/impl.h", "int " + name + " = 1;\n");
  }
  ASSERT_TRUE(run_captured(command_of({"touch", "-d", "1 hour ago", "add/op.h"})).status.ok());
  write("one.h", "#pragma once\nextern \"C\" inline int one() { return 1; }\n");
  const std::string preamble = heavy_ + "#include \"add/op.h\"\n#include \"one.h\"\nint own;\n";
  const auto fitting = announce_all(preamble, "", {}, 1);
  std::vector<Plan> others;
  for (const char* rest : {"#include \"mul/op.h\"\n", "extern \"C\" int one() asm(\"two\");\n",
                           "#pragma redefine_extname one two\n"}) {
    others.push_back(announce_all(preamble + rest, "int f() { return one(); }\n", {}, 1)[0]);
  }
  expect_plain(others);
  expect_precompiled(fitting);
}

TEST_F(PrecompiledPreamble, IsOnlyForGccWithKnownOptions) {
  folder_ = "inc/";
  for (const char* flag : {"-fsanitize=undefined", "-ffile-prefix-map=inc/=lib/", "-fpack-struct",
                           "-Werror=mismatched-tags"}) {
    expect_plain(announce_all(heavy_, "int n;\n", {flag}));
  }
  compiler_ = "clang++";
  expect_plain(announce_all(heavy_, "int n;\n"));
}

TEST_F(PrecompiledPreamble, NoticesAHeaderThatIsEditedMeanwhile) {
  write("inc/value.h", "#pragma once\nconst int value = 1;\n");
  const auto plans = announce_all(heavy_ + "#include <value.h>\n", "int f() { return value; }\n");
  expect_precompiled({plans[0]});
  write("inc/value.h", "#pragma once\nconst int value = 2;\n");
  expect_plain({plans[1], plans[2]});
}

TEST_F(PrecompiledPreamble, ReportsWhatThePlainCompileReads) {
  const auto plans = announce_all(heavy_, "int n;\n", {"-Imissing"});
  build(plans[0]);
  const Accesses shared = build(plans[1]).accesses;
  const Accesses plain = plain_->run(plans[1].steps[0], context_).accesses.value();
  EXPECT_THAT(shared.read, testing::UnorderedElementsAreArray(plain.read));
  EXPECT_THAT(shared.absent, testing::IsSupersetOf(absent_headers(plain)));
  EXPECT_THAT(shared.absent, Not(Contains(HasSubstr(scratch_.path()))));
  EXPECT_EQ(shared.identities, plain.identities);
}

TEST_F(PrecompiledPreamble, AFailureIsMarkedSoThatTheEngineCompilesAgain) {
  const auto plans = announce_all(heavy_, "int n; int n;\n");
  Built built = build(plans[0]);
  EXPECT_FALSE(built.ok);
  EXPECT_THAT(built.shortcuts[StepKind::kCompile], Not(IsEmpty()));
  EXPECT_THAT(build(plans[1]).shortcuts[StepKind::kCompile], IsEmpty());
}

TEST_F(PrecompiledPreamble, IsNotMadeWhereItWouldNotPay) {
  expect_plain(announce_all("#include <stdio.h>\n", "int n;\n"));
  expect_plain(announce_all(heavy_, "int n;\n", {}, 2));
  shared_ = make_shared_starts(*plain_, {.jobs = 8}, scratch_.path());
  expect_plain(announce_all(heavy_, "int n;\n"));
}

TEST_F(PrecompiledPreamble, NeedsALargerGroupInAShortBuildOnManyCores) {
  shared_ = make_shared_starts(*plain_, {.jobs = 12}, scratch_.path());
  announce_all("", "int n;\n", {}, 20);
  const auto few = announce_all(heavy_, "int n;\n", {}, 4);
  EXPECT_TRUE(build(few[0]).shortcuts[StepKind::kCompile].empty());
  announce_all(heavy_, "int n;\n", {}, 2);
  EXPECT_FALSE(build(few[1]).shortcuts[StepKind::kCompile].empty());
}

TEST_F(PrecompiledPreamble, YieldsToTheBuildsOwn) {
  ASSERT_TRUE(run_captured(command_of({"g++", "-x", "c++-header", "inc/heavy.h"})).status.ok());
  expect_plain(announce_all(heavy_, "int n;\n"));
}

TEST_F(PrecompiledPreamble, IsRemovedAfterItsLastUse) {
  const auto is_kept = [&] {
    const Words names = list_folder(scratch_.path());
    return std::count_if(names.begin(), names.end(),
                         [](const std::string& name) { return name.starts_with("shared-"); }) != 0;
  };
  const auto plans = announce_all(heavy_, "int n;\n");
  build(plans[0]);
  build(plans[1]);
  EXPECT_TRUE(is_kept());
  shared_->forget(plans[2].steps[0].work_folder);
  EXPECT_FALSE(is_kept());
}

}  // namespace
}  // namespace cubake
