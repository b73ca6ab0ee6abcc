#include "engine/lazy_hint.h"

#include <fmt/format.h>

#include "plan/step.h"

namespace cubake {
namespace {

// Before that, hardly a step has ended, and the estimate is only a default.
constexpr Seconds kEarliestLazyHint = 20;
constexpr Seconds kVeryLongBuild = 600;
constexpr double kLeastKernelShare = 0.4;

}  // namespace

std::optional<std::string> lazy_hint(const BuildRecord& record, const Progress& progress) {
  if (progress.now < kEarliestLazyHint || progress.now + progress.time_left < kVeryLongBuild)
    return {};
  Seconds all = 0;
  Seconds kernels = 0;
  for (const StepRecord& step : record.steps) {
    const Seconds time =
        (step.end == StepEnd::kRunning ? progress.now : step.ended) - step.started - step.waited;
    all += time;
    if (is_heavy_tool(step.tool)) kernels += time;
  }
  if (all <= 0 || kernels < kLeastKernelShare * all) return {};
  return fmt::format(
      "kernels have taken {:.0f}% of this build so far; --lazy compiles each when it is first "
      "launched, to save about {} of the {} left",
      100 * kernels / all, format_duration(kernels / all * progress.time_left),
      format_duration(progress.time_left));
}

}  // namespace cubake
