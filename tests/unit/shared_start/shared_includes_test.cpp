#include <csignal>

#include "unit/shared_start/fixture.h"

namespace cubake {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::SizeIs;
using testing::UnorderedElementsAreArray;

class SharedIncludes : public SharingTest {
 protected:
  SharedIncludes() {
    write("large.cpp", "#include \"large.h\"\n");
    write("large.h", std::string(4 * kMiB, 'x') + "\n");
    shared_->run(announce("large.cpp"), context_);
    write("inc/base.h", "#pragma once\n#include <stddef.h>\nint base = __COUNTER__;\n");
  }

  Step announce(const std::string& source, const Words& flags = {}) {
    Step step{.kind = StepKind::kPreprocess, .work_folder = new_work_folder(), .source = source};
    Words argv{compiler_, "-E", "-Iearly", "-Iinc", source, "-o", step.work_folder + "/out.ii"};
    argv.insert(argv.begin() + 1, flags.begin(), flags.end());
    step.command = command_of(argv);
    shared_->expect({.steps = {step}});
    return step;
  }

  std::vector<Step> announce_copies(const std::string& text, size_t count = 2,
                                    const Words& flags = {}) {
    std::vector<Step> steps;
    while (steps.size() < count) {
      const std::string name = "file" + std::to_string(folders_) + ".cpp";
      write(name, text);
      steps.push_back(announce(name, flags));
    }
    return steps;
  }

  /// Runs it both ways, and expects no difference in anything that it gives.
  StepResult run_and_compare(const Step& step) {
    StepResult result = shared_->run(step, context_);
    const auto output = try_read_file(step.command.argv.back());
    const StepResult reference = plain_->run(step, context_);
    EXPECT_EQ(output, try_read_file(step.command.argv.back()));
    EXPECT_EQ(result.outcome.err, reference.outcome.err);
    EXPECT_EQ(result.outcome.status.code, reference.outcome.status.code);
    if (reference.outcome.status.ok()) {
      EXPECT_THAT(result.accesses.value().read,
                  UnorderedElementsAreArray(reference.accesses->read));
      EXPECT_THAT(result.accesses->absent, IsSupersetOf(absent_headers(*reference.accesses)));
      EXPECT_EQ(result.accesses->identities, reference.accesses->identities);
      EXPECT_EQ(result.accesses->programs, reference.accesses->programs);
    }
    return result;
  }

  void expect_shared(const Step& step) {
    const StepResult result = run_and_compare(step);
    EXPECT_THAT(result.shortcuts, ElementsAre("shared-includes")) << result.note;
  }

  void expect_plain(const std::vector<Step>& steps) {
    for (const Step& step : steps) EXPECT_THAT(run_and_compare(step).shortcuts, IsEmpty());
  }

  /// Two files that are named in full, each in a current folder with a `config.h` of its own.
  std::vector<Step> announce_apart(const std::string& search_path) {
    std::vector<Step> steps;
    for (const std::string name : {"one", "two"}) {
      write(name + ".cpp", "#include <base.h>\nint first;\n#include <config.h>\n");
      write("in-" + name + "/config.h", name + "\n");
      Step step{.kind = StepKind::kPreprocess,
                .work_folder = new_work_folder(),
                .source = sources_ / (name + ".cpp")};
      step.command = command_of({compiler_, "-E", step.source, "-o", step.work_folder + "/out.ii"});
      step.command.cwd = sources_ / ("in-" + name);
      step.command.env = step.command.env.with("CPATH", search_path);
      shared_->expect({.steps = {step}});
      steps.push_back(step);
    }
    return steps;
  }

  std::string compiler_ = "g++";
};

TEST_F(SharedIncludes, SharesBetweenCurrentFolders) {
  write("inc/config.h", "common\n");
  for (const Step& step : announce_apart(sources_ / "inc")) expect_shared(step);
}

TEST_F(SharedIncludes, NeverReadsAHeaderFromAnotherFilesCurrentFolder) {
  const std::vector<Step> steps = announce_apart(sources_ / "inc:");
  expect_shared(steps[0]);
  expect_plain({steps[1]});
}

TEST_F(SharedIncludes, WritesTheBytesOfAPlainRun) {
  write("src/own.h", "own __FILE__ __COUNTER__\n");
  const Words texts{
      "#include <base.h>\n#include \"own.h\"\n__FILE__ __LINE__ __COUNTER__ NULL\n",
      "\xEF\xBB\xBF// one\r\n#include <base.h>\r\n\r\n  #  include \"own.h\" // why\r\nx\r\n",
      "/*\n\n\n\n\n\n\n\n\n*/\n#include <base.h>\n#include \"own.h\"\n",
      "#include <base.h>\n#include \"own.h\"\n#include <base.h>\n#include \"own.h\"\nno newline",
      "#include <base.h>\n#include \"own.h\"\n#pragma unroll\n#line 70 \"other\"\n__FILE__\n#if 0\n"
      "#endif\n"};
  std::vector<Step> steps;
  for (const std::string& text : texts) {
    const std::string name = "src/" + std::to_string(steps.size()) + ".cpp";
    write(name, text);
    steps.push_back(announce(name, {"-g", "-include", "limits.h"}));
  }
  for (const Step& step : steps) expect_shared(step);
}

TEST_F(SharedIncludes, LetsMacrosDifferThatTheIncludesNeverMeet) {
  write("a.cpp", "#include <base.h>\nMODULE_NAME EXTRA_FLAG\n");
  const Step one = announce("a.cpp", {"-DMODULE_NAME=one"});
  const Step two = announce("a.cpp", {"-D", "MODULE_NAME=two", "-DEXTRA_FLAG"});
  expect_shared(one);
  expect_shared(two);
}

TEST_F(SharedIncludes, KeepsFilesApartByAMacroThatTheIncludesPasteTogether) {
  write("inc/paste.h", "#define GLUE(a, b) a##b\nint width = GLUE(TILE_, WIDTH);\n");
  write("a.cpp", "#include <paste.h>\n");
  std::vector<Step> steps;
  for (const char* flag : {"-DTILE_WIDTH=1", "-DTILE_WIDTH=2", "-DTILE_WIDTH=2"}) {
    steps.push_back(announce("a.cpp", {flag}));
  }
  EXPECT_THAT(run_and_compare(steps[0]).note, HasSubstr("TILE_WIDTH"));
  expect_shared(steps[1]);
  expect_shared(steps[2]);
}

TEST_F(SharedIncludes, NoticesAHeaderThatIsEditedOrShadowedMeanwhile) {
  const auto steps = announce_copies("#include <base.h>\n", 5);
  expect_shared(steps[0]);
  write("inc/base.h", "edited\n");
  expect_plain({steps[1]});
  expect_shared(steps[2]);
  write("early/base.h", "shadow\n");
  expect_plain({steps[3]});
}

TEST_F(SharedIncludes, LeavesAloneWhatDependsOnTheMainFile) {
  write("inc/level.h", "__INCLUDE_LEVEL__\n");
  write("inc/name.h", "#define WHERE __BASE_FILE__\n");
  expect_plain(announce_copies("#include <base.h>\n__INCLUDE_LEVEL__\n"));
  expect_plain(announce_copies("#include <base.h>\n#include_next <level.h>\n"));
  expect_plain(announce_copies("#include <base.h>\n#pragma once\n"));
  expect_plain(announce_copies("#include <base.h>\n;\n#include <level.h>\n"));
  expect_plain(announce_copies("#include <name.h>\nWHERE\n"));
  write("inc/glue.h", "#define GLUE(a, b) a##b\n");
  write("inc/glued.h", "#include <glue.h>\nGLUE(__BASE, _FILE__)\n");
  expect_plain(announce_copies("#include <glue.h>\n#if GLUE(__INCLUDE, _LEVEL__)\nin\n#endif\n"));
  expect_plain(announce_copies("#include <glued.h>\n"));
  expect_plain(announce_copies("#define EARLY\n#include <base.h>\n"));
}

TEST_F(SharedIncludes, LeavesDiagnosticsToAPlainRun) {
  write("inc/loud.h", "#warning old\n");
  expect_plain(announce_copies("#include <loud.h>\n"));
  expect_plain(announce_copies("#include <base.h>\n#warning mine\n"));
  expect_plain(announce_copies("#include <base.h>\n#error mine\n"));
  expect_plain(announce_copies("#include <missing.h>\n"));
}

TEST_F(SharedIncludes, TurnsAwayUnknownOptionsAndCompilers) {
  expect_plain(announce_copies("// kept\n#include <base.h>\n", 2, {"-C"}));
  expect_plain(announce_copies("#include <base.h>\n", 2, {"-dD"}));
  compiler_ = "clang++";
  expect_plain(announce_copies("#include <base.h>\n"));
}

TEST_F(SharedIncludes, AResidentEndsWhenItIsReleasedOrNoLongerWanted) {
  const auto steps = announce_copies("#include <base.h>\n", 4);
  expect_shared(steps[0]);
  const std::vector<pid_t> groups = shared_->resident_groups();
  ASSERT_THAT(groups, SizeIs(1));
  EXPECT_TRUE(shared_->release_memory());
  EXPECT_NE(::kill(-groups[0], 0), 0);
  EXPECT_FALSE(shared_->release_memory());

  expect_shared(steps[1]);
  shared_->forget(steps[2].work_folder);
  EXPECT_THAT(shared_->resident_groups(), SizeIs(1));
  shared_->forget(steps[3].work_folder);
  EXPECT_THAT(shared_->resident_groups(), IsEmpty());
}

TEST_F(SharedIncludes, SurvivesTheDeathOfAResident) {
  const auto steps = announce_copies("#include <base.h>\n");
  expect_shared(steps[0]);
  ::kill(-shared_->resident_groups().at(0), SIGKILL);
  expect_plain({steps[1]});
}

TEST_F(SharedIncludes, ServesStepsThatRunAtOnce) {
  std::vector<std::thread> threads;
  for (const Step& step : announce_copies("#include <base.h>\n__FILE__\n", 6)) {
    threads.emplace_back([this, step] { expect_shared(step); });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_F(SharedIncludes, SharesNothingInALightBuildOrWithShortcutsOff) {
  shared_ = make_shared_starts(*plain_, {}, scratch_.path());
  expect_plain(announce_copies("#include <base.h>\n", 3));
  shared_ = make_shared_starts(*plain_, {.shortcuts = false}, scratch_.path());
  expect_plain(announce_copies("#include \"large.h\"\n", 3));
}

}  // namespace
}  // namespace cubake
