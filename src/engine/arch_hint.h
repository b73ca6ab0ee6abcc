#pragma once
// What `--arch native` would save in a build that runs without it.

#include <map>
#include <optional>
#include <string>

#include "gpu/images.h"
#include "support/units.h"

namespace cubake {

/// The lists of targets that a build compiles for, and how often each.
class TargetCounts {
 public:
  void add(const Images& images, bool relocatable) { ++counts_[{images, relocatable}]; }
  /// Whether the build is long and wide enough to look for GPUs.
  bool deserves_hint(Seconds elapsed, Seconds time_left) const;
  /// A line for the user, unless there is little to save.
  std::optional<std::string> hint(const std::vector<ListedTarget>& gpus, Seconds time_left) const;

 private:
  std::map<std::pair<Images, bool>, size_t> counts_;
};

}  // namespace cubake
