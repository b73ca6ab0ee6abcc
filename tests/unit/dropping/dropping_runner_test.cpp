#include <gmock/gmock.h>

#include <csignal>

#include "shortcut/dropping/drop_unused.h"
#include "shortcut/dropping/self_test.h"
#include "shortcut/shortcuts.h"
#include "support/files.h"
#include "unit/dropping/texts.h"

namespace cubake::dropping {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kPlainPtx = ".entry kernel";

/// The runner between a quiet engine and a cicc that the test directs.
class DroppingRunner : public testing::Test, public Runner, public StepContext {
 protected:
  DroppingRunner() {
    make_folders(folder_ / "t/c10/macros");
    make_folders(folder_ / "t/torch/headeronly");
    write_file(folder_ / "t/c10/macros/Macros.h", "");
    settings_.cache_dir = folder_ / "cache";
    install_torch(13);
  }

  void install_torch(int minor) const {
    write_file(folder_ / "t/torch/headeronly/version.h",
               "#define TORCH_VERSION_MAJOR 2\r\n#define TORCH_VERSION_MINOR " +
                   std::to_string(minor) + "\r\n#define TORCH_VERSION_PATCH 0\r\n");
  }

  /// One file, in a build of its own.
  StepResult build(int targets = 1) {
    runs_.clear();
    const auto runner = make_dropping_runner(*this, settings_);
    Step step{.kind = StepKind::kPreprocess, .work_folder = folder_.path(), .outputs = {"a.ii"}};
    step.command.cwd = folder_.path();
    step.command.argv = {"gcc", "-It", "-D__CUDACC_VER_MAJOR__=13", "-D__CUDACC_VER_MINOR__=0",
                         "-D__CUDACC_VER_BUILD__=88"};
    runner->run(step, *this);
    step.kind = StepKind::kDeviceCompile;
    step.inputs = {"a.ii"};
    step.outputs = {"a.ptx"};
    step.command.argv = {"cicc", "--gnu_version=120200", folder_ / "a.ii"};
    for (; targets > 1; --targets) runner->run(step, *this);
    return runner->run(step, *this);
  }

  std::string ptx() const { return read_file(folder_ / "a.ptx"); }

  const TemporaryFolder folder_;
  Settings settings_;
  std::string text_ = preprocessed("struct Spare {};", "");
  Outcome plain_{.usage = {.cpu = 1}};
  Outcome reduced_{.usage = {.cpu = 1}};
  std::string reduced_ptx_{kPlainPtx};
  Words runs_;
  std::function<void()> while_waiting_;

 private:
  StepResult run(const Step& step, StepContext& /*context*/) override {
    if (step.kind == StepKind::kPreprocess) {
      write_file(folder_ / "a.ii", text_);
      return {};
    }
    const bool is_plain = base_name(step.command.argv.back()) == "a.ii";
    const std::string text = read_file(step.command.argv.back());
    const bool is_sample = contains(text, "soft_max<c10::Half") && !contains(text, "own_kernels");
    runs_.push_back(std::string(is_plain ? "plain" : "reduced") + (is_sample ? " sample" : ""));
    write_file(join_path(step.work_folder, "a.ptx"), is_plain ? kPlainPtx : reduced_ptx_);
    return {is_plain ? plain_ : reduced_};
  }
  void set_process_group(pid_t /*group*/) override {}
  bool stopped() const override { return false; }
  void wait_without_slot(const std::function<bool()>& /*ready*/) override { while_waiting_(); }
};

TEST_F(DroppingRunner, CheckedVersionsNeedNoTest) {
  EXPECT_THAT(build().shortcuts, ElementsAre("dropping"));
  EXPECT_THAT(runs_, ElementsAre("reduced"));
}

TEST_F(DroppingRunner, AFileWithoutTorchRunsPlainly) {
  text_ = "# 1 \"a.cu\"\nstruct Spare {};\n";
  EXPECT_THAT(build().note, IsEmpty());
  EXPECT_THAT(runs_, ElementsAre("plain"));
}

TEST_F(DroppingRunner, AFailureIsRerunPlainlyAndOnlyThatRunSpeaks) {
  reduced_.status.code = 1;
  reduced_.err = "error";
  const StepResult result = build();
  EXPECT_THAT(runs_, ElementsAre("reduced", "plain"));
  EXPECT_TRUE(result.outcome.status.ok());
  EXPECT_THAT(result.outcome.err, IsEmpty());
  EXPECT_THAT(result.shortcuts, IsEmpty());
  EXPECT_EQ(result.outcome.usage.cpu, 2);
}

TEST_F(DroppingRunner, AStubbedBodyInThePtxIsRerunPlainly) {
  reduced_ptx_ += kStubMark;
  EXPECT_THAT(build().note, HasSubstr("undone"));
  EXPECT_EQ(ptx(), kPlainPtx);
}

TEST_F(DroppingRunner, ANameThatCountsDroppedThingsIsRerunPlainly) {
  reduced_ptx_ = ".global .b8 $str$1[2]; bra $L__BB0_1;";
  build();
  EXPECT_THAT(runs_, ElementsAre("reduced"));
  reduced_ptx_ = ".global .b8 _Z1fv$17[2];";
  build();
  EXPECT_THAT(runs_, ElementsAre("reduced", "plain"));
}

TEST_F(DroppingRunner, ABuildStopsTryingAfterADearFailure) {
  reduced_ = {.status = {.code = 1}, .usage = {.cpu = 100}};
  build(2);
  EXPECT_THAT(runs_, ElementsAre("reduced", "plain", "plain"));
}

TEST_F(DroppingRunner, AStepThatWasKilledIsNoLoss) {
  reduced_ = {.status = {.signal = SIGKILL}, .usage = {.cpu = 100}};
  build(2);
  EXPECT_THAT(runs_, ElementsAre("reduced", "reduced"));
}

TEST_F(DroppingRunner, AWarningThatDroppingMayHaveCausedIsRerunPlainly) {
  reduced_.err =
      "/t/c10/a.h(3): warning #177-D: function \"f\" was declared but never referenced\n";
  EXPECT_THAT(build().outcome.err, IsEmpty());
}

TEST_F(DroppingRunner, AKilledStepIsLeftToTheEngine) {
  reduced_.status.signal = SIGKILL;
  EXPECT_EQ(build().outcome.status.signal, SIGKILL);
  EXPECT_THAT(runs_, ElementsAre("reduced"));
}

TEST_F(DroppingRunner, OtherVersionsAreTestedOnce) {
  install_torch(99);
  EXPECT_THAT(build().note,
              HasSubstr("passed its self-test with nvcc-13.0.88-torch-2.99.0-gcc-12"));
  EXPECT_THAT(runs_, ElementsAre("reduced", "plain"));
  build();
  EXPECT_THAT(runs_, ElementsAre("reduced"));
}

TEST_F(DroppingRunner, ADifferenceInTheTestEndsDroppingForThoseVersions) {
  install_torch(99);
  reduced_ptx_ = ".entry other";
  EXPECT_THAT(build().note, HasSubstr("failed its self-test"));
  EXPECT_EQ(ptx(), kPlainPtx);
  EXPECT_THAT(build().note, HasSubstr("failed its self-test"));
  EXPECT_THAT(runs_, ElementsAre("plain"));
}

TEST_F(DroppingRunner, AFileThatCannotBeReducedDecidesNothing) {
  install_torch(99);
  reduced_.status.code = 1;
  build();
  reduced_.status.code = 0;
  EXPECT_THAT(build().note, HasSubstr("passed its self-test"));
}

TEST_F(DroppingRunner, AKernelBoundFileIsTestedByASample) {
  text_ += "# 1 \"/t/c10/util/Half.h\" 1\n# 9 \"a.cu\" 2\nint own_kernels;\n";
  reduced_.usage.cpu = 100;
  install_torch(98);
  const StepResult result = build();
  EXPECT_THAT(result.note, HasSubstr("passed its self-test"));
  EXPECT_THAT(result.shortcuts, ElementsAre("dropping"));
  EXPECT_THAT(runs_, ElementsAre("reduced", "reduced sample", "plain sample"));

  install_torch(99);
  reduced_ptx_ = ".entry other";
  EXPECT_THAT(build().shortcuts, IsEmpty());
  EXPECT_THAT(runs_, ElementsAre("reduced", "reduced sample", "plain sample", "plain"));
  EXPECT_EQ(ptx(), kPlainPtx);
}

TEST_F(DroppingRunner, WithNoSampleAKernelBoundFileIsTheTest) {
  install_torch(99);
  reduced_.usage.cpu = 100;
  EXPECT_THAT(build().note, HasSubstr("passed its self-test"));
  EXPECT_THAT(runs_, ElementsAre("reduced", "plain"));
}

TEST_F(DroppingRunner, AStepHoldsItsResultBackUntilAnothersTestHasEnded) {
  const Step step{.kind = StepKind::kDeviceCompile,
                  .command = {.argv = {"cicc", folder_ / "a.ii"}},
                  .work_folder = folder_.path(),
                  .inputs = {"a.ii"},
                  .outputs = {"a.ptx"}};
  const auto confirm_after = [&](Verdict verdict) {
    Verdicts verdicts{Settings{}};
    verdicts.begin_test("v");
    runs_.clear();
    write_file(folder_ / "a.ii", text_);
    write_file(folder_ / "a.ptx", kPlainPtx);
    while_waiting_ = [&] {
      runs_.emplace_back("waited");
      if (verdict != Verdict::kUntested) verdicts.record("v", verdict);
      verdicts.end_test("v");
    };
    return SelfTest(step, "a.ii", "v", *this, verdicts).confirm({.shortcuts = {"dropping"}}, *this);
  };
  EXPECT_THAT(confirm_after(Verdict::kSame).shortcuts, ElementsAre("dropping"));
  EXPECT_THAT(runs_, ElementsAre("waited"));
  EXPECT_THAT(confirm_after(Verdict::kDifferent).shortcuts, IsEmpty());
  EXPECT_THAT(runs_, ElementsAre("waited", "plain"));
  EXPECT_THAT(confirm_after(Verdict::kUntested).note, HasSubstr("passed its self-test"));
  EXPECT_THAT(runs_, ElementsAre("waited", "plain"));
}

}  // namespace
}  // namespace cubake::dropping
