#include "report/target_causes.h"

#include <fmt/format.h>

#include "toolchain/ask.h"

namespace cubake {
namespace {

// The first error is that of the target that the command names first.
bool comes_before(const StepRecord& one, const StepRecord& other, const Words& argv) {
  const std::string line = join(argv, " ");
  return line.find(one.target) < line.find(other.target);
}

// Instructions that only a target such as sm_90a has.
std::optional<Cause> needs_own_features(std::string_view error) {
  const std::string_view target = text_after(error, "not supported on .target '", "'");
  const bool is_known =
      (target == "sm_90" && contains_any(error, {"wgmma", "setmaxnreg"})) ||
      (is_one_of(target, {"sm_100", "sm_103"}) && contains_any(error, {"tcgen05", "setmaxnreg"}));
  if (!is_known) return std::nullopt;
  return Cause{"error_in_target",
               fmt::format("a kernel uses instructions that {0}a has, and {0} has not", target),
               fmt::format("build for {0}a in place of {0}, as in TORCH_CUDA_ARCH_LIST={1}.{2}a",
                           target, target.substr(3, target.size() - 4), target.back())};
}

}  // namespace

std::optional<Cause> cause_in_one_target(const BuildRecord& record, const CommandRecord& command,
                                         std::string_view first_error) {
  const StepRecord* failed = nullptr;
  std::vector<const StepRecord*> sound;
  for (const StepRecord& step : record.steps) {
    if (step.command >= record.commands.size() || &record.commands[step.command] != &command)
      continue;
    if (step.end == StepEnd::kRan || step.end == StepEnd::kCached) sound.push_back(&step);
    if (step.end != StepEnd::kFailed) continue;
    if (step.target.empty()) return std::nullopt;
    if (failed == nullptr || comes_before(step, *failed, command.argv)) failed = &step;
  }
  if (failed == nullptr) return std::nullopt;
  const std::string& target = failed->target;
  const std::string leave_out = fmt::format(
      "leave {} out with `cubake --arch LIST`, or take it off TORCH_CUDA_ARCH_LIST", target);
  const std::string_view needed = text_after(first_error, "requires .target ", " ");
  if (!needed.empty()) {
    return Cause{
        "error_in_target",
        fmt::format("a kernel needs {} or later, but is also built for {}", needed, target),
        "if you have no such GPU, " + leave_out};
  }
  if (auto cause = needs_own_features(first_error)) return cause;

  const auto has_passed = [&](std::string_view tool) {
    return std::ranges::count(sound, tool, &StepRecord::tool) != 0;
  };
  const bool may_be_too_old =
      contains_any(first_error, {"\" is undefined", "no instance of overloaded", "incomplete type",
                                 "has no member", "#error", "static assertion",
                                 "not supported on .target", "too much shared data"});
  if (!may_be_too_old || (!has_passed("cudafe++") && !contains(first_error, "#error")))
    return std::nullopt;
  if (has_passed(failed->tool) && failed->tool != "preprocess") {
    return Cause{
        "error_in_target",
        fmt::format("the code compiles for another GPU target, but not for the GPU target {}",
                    target),
        "if you have no such GPU, " + leave_out};
  }
  return Cause{
      "error_in_target",
      fmt::format(
          "the error is in the code for the GPU target {}, and may be in that for the others too",
          target),
      "mend the code; only if it is written for other GPUs, " + leave_out};
}

}  // namespace cubake
