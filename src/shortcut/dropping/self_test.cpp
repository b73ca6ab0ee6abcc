#include "shortcut/dropping/self_test.h"

#include <fmt/format.h>

#include <csignal>

#include "shortcut/dropping/run_with_dropping.h"
#include "shortcut/dropping/sample.h"

namespace cubake::dropping {
namespace {

/// A step that takes longer with dropping spends its time on kernels, and is too slow to run twice.
constexpr Seconds kLongestToRepeat = 10;

/// Lets another step test, however this one ends.
class Turn {
 public:
  Turn(Verdicts& verdicts, const std::string& versions)
      : verdicts_(verdicts), versions_(versions) {}
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { verdicts_.end_test(versions_); }

 private:
  Verdicts& verdicts_;
  const std::string& versions_;
};

}  // namespace

Step copy_for_test(const Step& step, const TemporaryFolder& folder, std::string_view replaced) {
  for (const std::string& name : step.inputs) {
    if (name != replaced) write_file(folder / name, read_file(join_path(step.work_folder, name)));
  }
  return in_work_folder(step, folder.path());
}

std::string SelfTest::record(bool is_same, Verdict if_same, StepContext& context) const {
  context.explain(kName, is_same ? "self-test passed" : "self-test failed");
  verdicts_.record(versions_, is_same ? if_same : Verdict::kDifferent);
  return fmt::format("dropping {} its self-test with {}", is_same ? "passed" : "failed", versions_);
}

void SelfTest::test_sample(StepResult& result, StepContext& context) const {
  const std::string sample = sample_from(read_file(join_path(step_.work_folder, input_)),
                                         has_word(step_.command.argv, "--relaxed_constexpr"));
  if (sample.empty()) return;
  const TemporaryFolder folder(step_.work_folder, "test-");
  const Step test = copy_for_test(step_, folder, input_);
  write_file(folder / input_, sample);
  const std::optional<StepResult> reduced = run_with_dropping(test, input_, plain_, context);
  if (reduced) add_usage(result.outcome.usage, reduced->outcome.usage);
  if (!reduced || reduced->shortcuts.empty()) return;
  const std::string outputs = comparable_outputs(test, input_);
  const StepResult full = plain_.run(test, context);
  add_usage(result.outcome.usage, full.outcome.usage);
  if (outputs.empty() || !full.outcome.status.ok()) return;
  result.note = record(comparable_outputs(test, input_) == outputs, Verdict::kSame, context);
}

// With no `outputs` to compare, it only runs the step plainly.
StepResult SelfTest::run_in_full(const StepResult& reduced, const std::string& outputs,
                                 StepContext& context) const {
  StepResult full = plain_.run(step_, context);
  add_usage(full.outcome.usage, reduced.outcome.usage);
  if (!outputs.empty() && full.outcome.status.ok())
    full.note = record(comparable_outputs(step_, input_) == outputs, Verdict::kSame, context);
  return full;
}

// The first step to get here is a short one, so its test keeps the others waiting least.
StepResult SelfTest::confirm(StepResult reduced, StepContext& context) const {
  const auto is_untested = [this] { return verdicts_.verdict_on(versions_) == Verdict::kUntested; };
  while (!context.stopped() && is_untested()) {
    if (!verdicts_.begin_test(versions_)) {
      context.note_work_done();
      context.wait_without_slot([this] { return !verdicts_.has_begun_test(versions_); });
      continue;
    }
    const Turn turn(verdicts_, versions_);
    if (!is_untested()) break;
    const std::string outputs = comparable_outputs(step_, input_);
    if (outputs.empty() || reduced.outcome.usage.cpu > kLongestToRepeat)
      test_sample(reduced, context);
    if (!context.stopped() && is_untested()) return run_in_full(reduced, outputs, context);
  }
  if (context.stopped()) return stopped_result();
  if (verdicts_.verdict_on(versions_) == Verdict::kSame) return reduced;
  context.explain(kName, "undone: it failed its self-test with " + versions_);
  StepResult full = run_in_full(reduced, "", context);
  full.note = "dropping failed its self-test with " + versions_;
  return full;
}

FollowUp SelfTest::follow_up() const {
  if (verdicts_.has_begun_test(versions_)) return nullptr;
  std::string outputs = comparable_outputs(step_, input_);
  if (outputs.empty() || !verdicts_.begin_test(versions_)) return nullptr;
  return [own = *this, outputs = std::move(outputs)](StepContext& context) {
    const TemporaryFolder folder(own.step_.work_folder, "test-");
    const Step test = copy_for_test(own.step_, folder);
    const auto reduced = run_with_dropping(test, own.input_, own.plain_, context);
    if (!reduced) return StepResult();
    // The executor tries a step again that was killed for its memory.
    if (reduced->outcome.status.signal == SIGKILL) return stopped_result();
    StepResult result{.outcome = {.usage = reduced->outcome.usage}, .note = reduced->note};
    if (!reduced->shortcuts.empty()) {
      result.note = own.record(comparable_outputs(test, own.input_) == outputs,
                               Verdict::kSameFromNextBuild, context);
    }
    return result;
  };
}

}  // namespace cubake::dropping
