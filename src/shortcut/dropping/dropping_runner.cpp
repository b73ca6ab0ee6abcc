// Decides which steps get a reduced input. The host compiler's never do, as its code depends on
// declarations that nothing uses.

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "shortcut/dropping/run_with_dropping.h"
#include "shortcut/dropping/self_tests.h"
#include "shortcut/shortcuts.h"
#include "support/files.h"

namespace cubake {
namespace {

using dropping::kName;
using dropping::Verdict;

/// A step that takes longer spends its time on kernels, and is too slow to run twice.
constexpr Seconds kLongestSelfTest = 30;

/// About the least that one reduced step saves, and the loss at which a build stops trying.
constexpr Seconds kSavingPerStep = 3;
constexpr Seconds kLargestLoss = 30;

std::string versions_file(const Step& step, const std::string& preprocessed) {
  return join_path(step.work_folder, versions_file_of(preprocessed));
}

/// A kill says nothing about the reduced input, and the executor runs such a step again.
bool was_killed(const StepResult& result, const StepContext& context) {
  return context.stopped() || result.outcome.status.signal == SIGKILL;
}

class DroppingRunner : public Runner {
 public:
  DroppingRunner(Runner& inner, const Settings& settings)
      : inner_(inner),
        enabled_(settings.shortcuts),
        verifies_(settings.verify),
        self_tests_(settings) {}

  StepResult run(const Step& step, StepContext& context) override {
    if (enabled_ && step.kind == StepKind::kPreprocess) note_versions(step);
    const std::optional<std::string> input = dropping::droppable_input(step);
    auto versions = input ? try_read_file(versions_file(step, *input)) : std::nullopt;
    if (!input || !versions) {
      if (enabled_ && (step.kind == StepKind::kFrontEnd || step.kind == StepKind::kDeviceCompile)) {
        context.explain(
            kName,
            input
                ? "not taken: no include folder is torch's, or a sanitizer is on"
                : "not taken: debug information and link-time optimisation need every declaration");
      }
      return inner_.run(step, context);
    }
    *versions +=
        fmt::format("-{}-{}", dropping::host_compiler_in(step.command), name_of(step.kind));

    const Verdict verdict = self_tests_.verdict_on(*versions);
    if (verdict == Verdict::kDifferent) {
      context.explain(kName, "not taken: it failed its self-test with " + *versions);
      StepResult result = inner_.run(step, context);
      result.note = "dropping failed its self-test with " + *versions;
      return result;
    }
    if (verdict == Verdict::kSame || verifies_) return run_reduced(step, *input, context);
    context.explain(kName, verdict == Verdict::kUntested
                               ? "not taken: it has not yet passed its self-test with " + *versions
                               : "not taken: its self-test counts from the next build on");
    StepResult result = inner_.run(step, context);
    if (verdict == Verdict::kUntested && result.outcome.status.ok() &&
        result.outcome.usage.cpu <= kLongestSelfTest) {
      self_test(step, *input, *versions, result, context);
    }
    return result;
  }

 private:
  static void note_versions(const Step& step) {
    // A sanitizer records columns, which differ in the bodies that cudafe++ has not laid out.
    if (step.target.empty() && any_starts_with(step.command.argv, {"-fsanitize="})) return;
    const std::optional<std::string> versions = dropping::versions_in(step.command);
    if (versions && !step.outputs.empty()) {
      write_file(versions_file(step, step.outputs.front()), *versions);
    }
  }

  StepResult run_reduced(const Step& step, const std::string& input, StepContext& context) {
    // cudafe++'s steps go on, since they share work only with those that are treated alike.
    if (step.kind == StepKind::kDeviceCompile && saved_ < -kLargestLoss) {
      context.explain(kName, "not taken: it has cost this build more time than it saved");
      return inner_.run(step, context);
    }
    std::optional<StepResult> reduced = dropping::run_with_dropping(step, input, inner_, context);
    if (!reduced) return inner_.run(step, context);
    if (!reduced->shortcuts.empty()) context.explain(kName, "taken");
    saved_ += reduced->shortcuts.empty() ? -reduced->outcome.usage.cpu : kSavingPerStep;
    if (!reduced->shortcuts.empty() || was_killed(*reduced, context)) return std::move(*reduced);
    StepResult result = inner_.run(step, context);
    add_usage(result.outcome.usage, reduced->outcome.usage);
    result.note = reduced->note;
    return result;
  }

  /// Runs the step once more, reduced, and compares. The plain step's outputs stay.
  void self_test(const Step& step, const std::string& input, const std::string& versions,
                 StepResult& plain, StepContext& context) {
    const std::string expected = dropping::comparable_outputs(step, input);
    if (expected.empty() || !self_tests_.begin_test(versions)) return;
    std::map<std::string, std::string> outputs;
    for (const std::string& name : step.outputs) {
      const std::string path = join_path(step.work_folder, name);
      if (auto text = try_read_file(path)) outputs[path] = std::move(*text);
    }
    const std::optional<StepResult> reduced =
        dropping::run_with_dropping(step, input, inner_, context);
    if (!reduced) return;
    if (context.stopped()) self_tests_.abandon_test(versions);
    add_usage(plain.outcome.usage, reduced->outcome.usage);
    plain.note = reduced->note;
    if (!reduced->shortcuts.empty()) {
      const bool is_same = dropping::comparable_outputs(step, input) == expected;
      context.explain(kName, is_same ? "self-test passed" : "self-test failed");
      const Verdict passed =
          step.kind == StepKind::kFrontEnd ? Verdict::kSameFromNextBuild : Verdict::kSame;
      self_tests_.record(versions, is_same ? passed : Verdict::kDifferent);
      plain.note =
          fmt::format("dropping {} its self-test with {}", is_same ? "passed" : "failed", versions);
    }
    for (const auto& [path, text] : outputs) write_file(path, text);
  }

  Runner& inner_;
  const bool enabled_;
  const bool verifies_;  ///< Then every file is compared anyway.
  dropping::SelfTests self_tests_;
  std::atomic<Seconds> saved_ = 0;
};

}  // namespace

std::unique_ptr<Runner> make_dropping_runner(Runner& inner, const Settings& settings) {
  return std::make_unique<DroppingRunner>(inner, settings);
}

}  // namespace cubake
