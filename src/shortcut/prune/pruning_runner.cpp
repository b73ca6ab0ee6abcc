// Decides which steps get a pruned input. The host compiler's never do, as its code depends on
// declarations that nothing uses.

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "shortcut/prune/pruned_step.h"
#include "shortcut/prune/trust.h"
#include "shortcut/shortcuts.h"
#include "support/files.h"

namespace cubake {
namespace {

using prune::Verdict;

/// A step that takes longer is bound by its kernels, and too dear to run twice.
constexpr Seconds kLongestSelfTest = 30;

/// About the least that one pruned step saves, and the loss at which a build stops trying.
constexpr Seconds kSavingPerStep = 3;
constexpr Seconds kLargestLoss = 30;

/// Beside a preprocessed file, it holds the versions of what made it.
std::string versions_file(const Step& step, const std::string& preprocessed) {
  return join_path(step.work_folder, preprocessed + ".versions");
}

/// That says nothing about the input, and the engine deals with it.
bool was_killed(const StepResult& result, const StepContext& context) {
  return context.stopped() || result.outcome.status.signal == SIGKILL;
}

class PruningRunner : public Runner {
 public:
  PruningRunner(Runner& inner, const Settings& settings)
      : inner_(inner),
        enabled_(settings.shortcuts),
        verifies_(settings.verify),
        trust_(settings.cache_dir.empty()
                   ? ""
                   : join_path(settings.cache_dir,
                               "self-tests/dropping-v" + std::to_string(kShortcutsVersion))) {}

  StepResult run(const Step& step, StepContext& context) override {
    if (enabled_ && step.kind == StepKind::kPreprocess) note_versions(step);
    const std::optional<std::string> input = prune::prunable_input(step);
    auto versions = input ? try_read_file(versions_file(step, *input)) : std::nullopt;
    if (!input || !versions) return inner_.run(step, context);
    *versions += fmt::format("-{}-{}", prune::host_compiler_in(step.command), name_of(step.kind));

    const Verdict verdict = trust_.verdict_on(*versions);
    if (verdict == Verdict::kDifferent) {
      StepResult result = inner_.run(step, context);
      result.note = "dropping failed its self-test with " + *versions;
      return result;
    }
    if (verdict == Verdict::kSame || verifies_) return run_trusted(step, *input, context);
    StepResult result = inner_.run(step, context);
    if (verdict == Verdict::kUntested && result.outcome.status.ok() &&
        result.outcome.usage.cpu <= kLongestSelfTest) {
      self_test(step, *input, *versions, result, context);
    }
    return result;
  }

 private:
  static void note_versions(const Step& step) {
    const std::optional<std::string> versions = prune::versions_in(step.command);
    if (versions && !step.outputs.empty()) {
      write_file(versions_file(step, step.outputs.front()), *versions);
    }
  }

  StepResult run_trusted(const Step& step, const std::string& input, StepContext& context) {
    // cudafe++'s steps go on, since they share work only with those that are treated alike.
    if (step.kind == StepKind::kDeviceCompile && saved_ < -kLargestLoss)
      return inner_.run(step, context);
    std::optional<StepResult> pruned = prune::run_pruned(step, input, inner_, context);
    if (!pruned) return inner_.run(step, context);
    saved_ += pruned->shortcuts.empty() ? -pruned->outcome.usage.cpu : kSavingPerStep;
    if (!pruned->shortcuts.empty() || was_killed(*pruned, context)) return std::move(*pruned);
    StepResult result = inner_.run(step, context);
    add_usage(result.outcome.usage, pruned->outcome.usage);
    result.note = pruned->note;
    return result;
  }

  /// Runs the step once more, pruned, and compares. The plain step's outputs stay.
  void self_test(const Step& step, const std::string& input, const std::string& versions,
                 StepResult& plain, StepContext& context) {
    const std::string expected = prune::essence_of_outputs(step, input);
    if (expected.empty() || !trust_.begin_test(versions)) return;
    std::map<std::string, std::string> outputs;
    for (const std::string& name : step.outputs) {
      const std::string path = join_path(step.work_folder, name);
      if (auto text = try_read_file(path)) outputs[path] = std::move(*text);
    }
    const std::optional<StepResult> pruned = prune::run_pruned(step, input, inner_, context);
    if (!pruned) return;
    add_usage(plain.outcome.usage, pruned->outcome.usage);
    plain.note = pruned->note;
    if (!pruned->shortcuts.empty()) {
      const bool is_same = prune::essence_of_outputs(step, input) == expected;
      const Verdict passed =
          step.kind == StepKind::kFrontEnd ? Verdict::kSameFromNextBuild : Verdict::kSame;
      trust_.record(versions, is_same ? passed : Verdict::kDifferent);
      plain.note =
          fmt::format("dropping {} its self-test with {}", is_same ? "passed" : "failed", versions);
    }
    for (const auto& [path, text] : outputs) write_file(path, text);
  }

  Runner& inner_;
  const bool enabled_;
  const bool verifies_;  ///< Then every file is compared anyway.
  prune::Trust trust_;
  std::atomic<Seconds> saved_ = 0;
};

}  // namespace

std::unique_ptr<Runner> make_pruning_runner(Runner& inner, const Settings& settings) {
  return std::make_unique<PruningRunner>(inner, settings);
}

}  // namespace cubake
