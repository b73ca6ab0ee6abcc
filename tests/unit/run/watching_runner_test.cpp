#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <unistd.h>

#include "run/runner.h"
#include "run/watch/log_reader.h"
#include "support/files.h"

namespace cubake {
namespace {

using testing::Contains;
using testing::Each;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Watching : public testing::TestWithParam<const char*>, public StepContext {
 protected:
  void set_process_group(pid_t) override {}
  bool stopped() const override { return false; }
  void wait_without_slot(const std::function<bool()>&) override {}

  std::optional<Accesses> compile(std::string_view source, const Words& flags = {}) {
    write_file(folder_ / "a.c", source);
    const Environment env = Environment::current().without("SOURCE_DATE_EPOCH");
    Step step{.kind = StepKind::kCompile, .work_folder = work_.path(), .source = "a.c"};
    step.command = {find_program(program_, env.get("PATH"), folder_.path()).value(),
                    {program_, "-c", "a.c", "-o", work_ / "a.o"},
                    folder_.path(),
                    env};
    step.command.argv.insert(step.command.argv.end(), flags.begin(), flags.end());
    const auto local = make_local_runner();
    const StepResult result = make_watching_runner(*local)->run(step, *this);
    EXPECT_TRUE(result.outcome.status.ok()) << result.outcome.err;
    return result.accesses;
  }

  std::string program_ = GetParam();
  TemporaryFolder folder_;
  TemporaryFolder work_;
};

TEST_P(Watching, SeesHeadersAndThePlacesWhereTheyWereNot) {
  make_folders(folder_ / "first");
  make_folders(folder_ / "second/sub");
  write_file(folder_ / "second/sub/x.h", "");
  write_file(folder_ / "second/asked.h", "");
  const Accesses seen = compile(
                            "#include <sub/x.h>\n"
                            "#if __has_include(<asked.h>) && __has_include(<no.h>)\n#endif\n",
                            {"-Ifirst", "-Isecond", "-g"})
                            .value();
  EXPECT_THAT(seen.read, testing::IsSupersetOf({"a.c", "second/sub/x.h", "second/asked.h"}));
  EXPECT_THAT(seen.absent, testing::IsSupersetOf({"first/sub", "first/no.h", "second/no.h"}));
  EXPECT_THAT(seen.read, Each(Not(EndsWith(".s"))));
  EXPECT_THAT(seen.absent, Each(Not(HasSubstr(work_.path()))));
  EXPECT_THAT(seen.programs, Contains(EndsWith(program_)));
  EXPECT_THAT(seen.written, IsEmpty());
  EXPECT_FALSE(seen.used_clock);
}

TEST_P(Watching, SeesWhatTheAssemblerIncludes) {
  write_file(folder_ / "data.bin", "x");
  EXPECT_THAT(compile(R"(asm(".incbin \"data.bin\"");)").value().read, Contains("data.bin"));
}

TEST_P(Watching, SeesALinkToASystemHeader) {
  make_folders(folder_ / "v1");
  write_file(folder_ / "v1/x.h", "");
  ASSERT_EQ(::symlink("v1", (folder_ / "current").c_str()), 0);
  EXPECT_THAT(compile("#include <x.h>\n", {"-isystem", folder_ / "current"}).value().read,
              Contains(folder_ / "current/x.h"));
}

TEST_P(Watching, SeesTimeMacrosOnlyWhenTheyAreExpanded) {
  EXPECT_FALSE(compile("// __TIME__\nint x;").value().used_clock);
  for (const std::string name : {"TIME", "DATE", "TIMESTAMP"}) {
    const std::string source = "#define M(x) __##x##__\nconst char* t = M(" + name + ");";
    EXPECT_TRUE(compile(source).value().used_clock) << name;
  }
}

TEST_P(Watching, SeesSideOutputs) {
  EXPECT_THAT(compile("int x;", {"-MD", "-MF", "side.d"}).value().written, Contains("side.d"));
}

TEST_P(Watching, KnowsNothingOfACompilerThatEscapes) {
  write_file_atomically(folder_ / "wrapper",
                        "#!/bin/sh\nunset LD_PRELOAD\nexec " + program_ + " \"$@\"\n", 0755);
  program_ = folder_ / "wrapper";
  EXPECT_FALSE(compile("int x;"));
}

INSTANTIATE_TEST_SUITE_P(Compilers, Watching, testing::Values("gcc", "clang"));

RC_GTEST_PROP(WatchLog, NoiseIsNotACompile, (const std::string& bytes)) {
  const Step step{.command = {.argv = {"cc", "source.c", "-o", "/work/a.o"}, .cwd = "/"}};
  RC_ASSERT(!read_watch_log(bytes, step));
}

}  // namespace
}  // namespace cubake
