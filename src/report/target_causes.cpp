#include "report/target_causes.h"

#include <fmt/format.h>

#include <set>

#include "toolchain/ask.h"

namespace cubake {

std::optional<Cause> cause_in_one_target(const BuildRecord& record, const CommandRecord& command,
                                         std::string_view first_error) {
  std::set<std::string> failed;
  bool is_sound_for_host = false;
  for (const StepRecord& step : record.steps) {
    if (step.command >= record.commands.size() || &record.commands[step.command] != &command)
      continue;
    if (step.end == StepEnd::kFailed) failed.insert(step.target);
    is_sound_for_host |=
        step.tool == "cudafe++" && (step.end == StepEnd::kRan || step.end == StepEnd::kCached);
  }
  if (failed.size() != 1 || failed.begin()->empty()) return std::nullopt;
  const std::string& target = *failed.begin();
  const std::string fix = fmt::format(
      "if you have no such GPU, leave {} out with `cubake --arch LIST`, or take it off "
      "TORCH_CUDA_ARCH_LIST",
      target);
  const std::string_view needed = text_after(first_error, "requires .target ", " ");
  if (!needed.empty()) {
    return Cause{
        "error_in_target",
        fmt::format("a kernel needs {} or later, but is also built for {}", needed, target), fix};
  }
  const bool may_be_too_old =
      contains_any(first_error, {"\" is undefined", "no instance of overloaded", "incomplete type",
                                 "has no member", "#error", "static assertion",
                                 "not supported on .target", "too much shared data"});
  if (!may_be_too_old || (!is_sound_for_host && !contains(first_error, "#error")))
    return std::nullopt;
  return Cause{
      "error_in_target",
      fmt::format("the error is in the code for the GPU target {}, which may lack what it uses",
                  target),
      fix};
}

}  // namespace cubake
