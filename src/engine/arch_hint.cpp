#include "engine/arch_hint.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace cubake {
namespace {

// The first estimates are cautious, and a small build is over by then.
constexpr Seconds kEarliestHint = 5;
constexpr Seconds kLongBuild = 120;
constexpr double kWorthwhileShare = 0.25;

// Each is one pass over the source.
size_t virtual_architectures_in(const Images& images) {
  std::set<Target> architectures;
  for (const Image& image : images) architectures.insert(image.arch);
  return architectures.size();
}

}  // namespace

bool TargetCounts::deserves_hint(Seconds elapsed, Seconds time_left) const {
  return elapsed >= kEarliestHint && time_left >= kLongBuild &&
         std::any_of(counts_.begin(), counts_.end(), [](const auto& entry) {
           return virtual_architectures_in(entry.first.first) > 1;
         });
}

std::optional<std::string> TargetCounts::hint(const std::vector<ListedTarget>& gpus,
                                              Seconds time_left) const {
  size_t all = 0;
  size_t kept = 0;
  for (const auto& [list, count] : counts_) {
    const auto& [images, relocatable] = list;
    all += count * virtual_architectures_in(images);
    kept += count * virtual_architectures_in(select_images(images, gpus, relocatable).kept);
  }
  const double share = all == 0 ? 0 : static_cast<double>(all - kept) / static_cast<double>(all);
  if (share < kWorthwhileShare) return std::nullopt;
  return fmt::format(
      "this machine ({}) has no use for {:.0f}% of the GPU code being compiled; "
      "--arch native skips it, to save up to {} of the {} left",
      format_target_list(gpus), share * 100, format_duration(share * time_left),
      format_duration(time_left));
}

}  // namespace cubake
