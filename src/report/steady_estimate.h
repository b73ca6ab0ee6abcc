#pragma once
// The estimate of the time left jumps whenever a step ends. This follows it slowly, so that the
// figure on the screen counts down.

#include <algorithm>
#include <utility>

#include "report/reporter.h"

namespace cubake {

class SteadyEstimate {
 public:
  /// Gives `progress` with the steadied time.
  Progress apply(Progress progress) {
    const Seconds passed = progress.now - std::exchange(last_, progress.now);
    // A new estimate takes full effect over this time. It is short at the start and at the end.
    const Seconds delay = 0.1 * std::min(progress.now, progress.time_left);
    const bool was_guess = std::exchange(doubt_, progress.doubt) > 1;
    const double share = passed >= delay || was_guess ? 1 : passed / delay;
    end_ += share * (progress.now + progress.time_left - end_);
    progress.time_left = std::max(0.0, end_ - progress.now);
    return progress;
  }

 private:
  Seconds last_ = 0;
  Seconds end_ = 0;
  double doubt_ = 2;  ///< Of the last estimate. The first one replaces nothing.
};

}  // namespace cubake
