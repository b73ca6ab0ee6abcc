#include <future>

#include "unit/shared_start/builds.h"

namespace cubake {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Twins : public SharedBuild {
 protected:
  /// One source, compiled with each of two lists of flags.
  void announce_pair(const std::string& body, const Words& one, const Words& other) {
    const std::string text = "#include <heavy.h>\n#include \"body.h\"\n";
    write("body.h", body);
    first_ = announce("a.cpp", text, one);
    second_ = announce(command_of(Words{compiler_, "-Iinc", "-c", "a.cpp", "-o", "b.o"} + other));
  }

  Words shortcuts_of_second() { return build_and_compare(second_).shortcuts[StepKind::kCompile]; }

  void expect_apart(const std::string& body, const Words& one, const Words& other) {
    announce_pair(body, one, other);
    build_and_compare(first_);
    EXPECT_THAT(shortcuts_of_second(), IsEmpty()) << body;
    for (const Plan* plan : {&first_, &second_}) shared_->forget(plan->steps[0].work_folder);
  }

  Plan first_;
  Plan second_;
};

TEST_F(Twins, GetThePlainObjectWarningsAndDepfile) {
  const Words flags{"-O2", "-g", "-Wall", "-MD", "-MF", "out.d"};
  announce_pair("int f() { int idle; return SIZE; }\n",
                flags + Words{"-DSIZE=2", "-DNAME=one", "-MT", "one.o"},
                flags + Words{"-DNAME=two", "-D", "SIZE=2", "-Inowhere", "-MT", "two.o"});
  build_and_compare(first_);
  shared_->forget(first_.steps[0].work_folder);
  Built built = build_and_compare(second_);
  EXPECT_THAT(built.shortcuts[StepKind::kCompile], ElementsAre("twin"));
  EXPECT_THAT(built.messages, HasSubstr("idle"));
  EXPECT_EQ(output_of(second_, kStagedDepfile), output_of(second_, "cubake-reference.d"));
  EXPECT_THAT(built.accesses.read, Contains("body.h"));
  EXPECT_THAT(built.accesses.absent, Contains(HasSubstr("nowhere")));
}

TEST_F(Twins, ThatStartTogetherAreCompiledOnce) {
  announce_pair("int f() { return 1; }\n", {"-DONE"}, {"-DTWO"});
  auto other = std::async(std::launch::async, [&] { return shortcuts_of_second(); });
  const Words own = build_and_compare(first_).shortcuts[StepKind::kCompile];
  EXPECT_THAT(own + other.get(), ElementsAre("twin"));
}

TEST_F(Twins, AreToldApartByAnythingThatReachesTheObject) {
  write("one/n.h", "int n = 1;\n");
  write("two/n.h", "int n = 2;\n");
  expect_apart("int n = SIZE;\n", {"-DSIZE=1"}, {"-DSIZE=2"});
  expect_apart("#ifdef MORE\nint more;\n#endif\n", {}, {"-DMORE"});
  expect_apart("#include <n.h>\n", {"-Ione"}, {"-Itwo"});
  expect_apart("int f(int n) { return n * 8; }\n", {"-O0"}, {"-O2"});
  expect_apart("int f() { return 1; }\n", {}, {"-DAGAIN=1", "-DAGAIN=2"});
  expect_apart(R"(asm(".data; .incbin \"n.h\"");)", {"-Ione"}, {"-Itwo"});
  // The same tokens, from other columns.
  expect_apart("int f(int n) { return A B; }\n", {"-g", "-DA=n+1", "-DB="},
               {"-g", "-DA=", "-DB=n+1"});
}

TEST_F(Twins, FollowAHeaderThatChangesBetweenThem) {
  announce_pair("int n = 1;\n", {"-DONE"}, {"-DTWO"});
  build_and_compare(first_);
  write("body.h", "int n = 2;\n");
  EXPECT_THAT(shortcuts_of_second(), IsEmpty());
}

TEST_F(Twins, FollowAFileThatOnlyTheAssemblerReads) {
  write("data", "old");
  announce_pair(R"(asm(".data; .incbin \"data\"");)", {"-DONE"}, {"-DTWO"});
  build_and_compare(first_);
  write("data", "newer");
  EXPECT_THAT(shortcuts_of_second(), IsEmpty());
}

TEST_F(Twins, AreToldApartByAPrecompiledHeaderInAFolderOfItsOwn) {
  write("own/heavy.h", "int precompiled = 1;\n");
  ASSERT_TRUE(run_captured(command_of({"g++", "own/heavy.h"})).status.ok());
  remove_tree(sources_ / "own/heavy.h");
  first_ = announce("a.cpp", "#include <heavy.h>\n");
  second_ = announce(command_of({"g++", "-Iown", "-Iinc", "-c", "a.cpp", "-o", "b.o"}));
  build_and_compare(first_);
  EXPECT_THAT(shortcuts_of_second(), IsEmpty());
  EXPECT_THAT(output_of(second_, kStagedObject), HasSubstr("precompiled"));
}

TEST_F(Twins, AreNotSoughtInCWherePragmasDefineMacros) {
  compiler_ = "gcc";
  write("body.h", "#pragma GCC optimize(\"O2\")\n#ifdef __OPTIMIZE__\nint n = SIZE;\n#endif\n");
  const std::string text = "#include <heavy.h>\n#include \"body.h\"\n";
  first_ = announce("a.c", text, {"-DSIZE=1"});
  second_ = announce(command_of({"gcc", "-Iinc", "-c", "a.c", "-o", "b.o", "-DSIZE=2"}));
  build_and_compare(first_);
  EXPECT_THAT(shortcuts_of_second(), IsEmpty());
}

TEST_F(Twins, EachReportTheirOwnFailure) {
  announce_pair("int n = undeclared;\n", {"-DONE"}, {"-DTWO"});
  for (const Plan* plan : {&first_, &second_}) {
    const Built built = build(*plan);
    EXPECT_FALSE(built.ok);
    EXPECT_EQ(built.messages, run_captured(plan->reference).err);
  }
}

TEST_F(Twins, AreCompiledApartByClang) {
  compiler_ = "clang++";
  expect_apart("auto text = R\"(\n#define N\n)\";\n", {"-DONE"}, {"-DTWO"});
}

}  // namespace
}  // namespace cubake
