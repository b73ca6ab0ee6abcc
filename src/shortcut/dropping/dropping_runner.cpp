// Decides which steps get a reduced input. The host compiler's never do, as its code depends on
// declarations that nothing uses.

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "shortcut/dropping/run_with_dropping.h"
#include "shortcut/dropping/self_test.h"
#include "shortcut/edited_source.h"
#include "shortcut/shortcuts.h"
#include "support/files.h"

namespace cubake {
namespace {

using dropping::kName;
using dropping::Verdict;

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
        verdicts_(settings) {}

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

    const Verdict verdict = verdicts_.verdict_on(*versions);
    if (verdict == Verdict::kDifferent) {
      context.explain(kName, "not taken: it failed its self-test with " + *versions);
      StepResult result = inner_.run(step, context);
      result.note = "dropping failed its self-test with " + *versions;
      return result;
    }
    // A header for other packages is used only by a build whose own text equals it.
    if (verdict == Verdict::kSame || verifies_ || only_makes_header(step))
      return run_reduced(step, *input, context);

    const dropping::SelfTest testing(step, *input, *versions, inner_, verdicts_);
    if (step.kind == StepKind::kDeviceCompile) {
      StepResult result = run_reduced(step, *input, context);
      return result.shortcuts.empty() ? result : testing.confirm(std::move(result), context);
    }
    // cudafe++ gains too little to keep the host compiler waiting for a verdict.
    context.explain(kName, verdict == Verdict::kUntested
                               ? "not taken: it has not yet passed its self-test with " + *versions
                               : "not taken: its self-test counts from the next build on");
    StepResult result = inner_.run(step, context);
    if (verdict == Verdict::kUntested && result.outcome.status.ok())
      result.follow_up = testing.follow_up();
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
    if (!reduced->shortcuts.empty()) {
      context.explain(kName, "taken");
      saved_ += kSavingPerStep;
      return std::move(*reduced);
    }
    if (was_killed(*reduced, context)) return std::move(*reduced);
    saved_ -= reduced->outcome.usage.cpu;
    StepResult result = inner_.run(step, context);
    add_usage(result.outcome.usage, reduced->outcome.usage);
    result.note = reduced->note;
    return result;
  }

  Runner& inner_;
  const bool enabled_;
  const bool verifies_;  ///< Then every file is compared anyway.
  dropping::Verdicts verdicts_;
  std::atomic<Seconds> saved_ = 0;
};

}  // namespace

std::unique_ptr<Runner> make_dropping_runner(Runner& inner, const Settings& settings) {
  return std::make_unique<DroppingRunner>(inner, settings);
}

}  // namespace cubake
