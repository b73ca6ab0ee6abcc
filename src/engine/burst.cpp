#include "engine/burst.h"

namespace cubake {
namespace {

constexpr Seconds kWaitForSecondCommand = 0.008;
constexpr Seconds kWaitInBurst = 0.04;
constexpr Seconds kLongestBurst = 0.3;
constexpr Seconds kLongestPlanning = 2;

}  // namespace

void Burst::note_arrival() {
  const Seconds now = monotonic_now();
  if (now < end_) {
    end_ = std::min(now + kWaitInBurst, start_ + kLongestBurst);
  } else if (executor_.is_idle()) {
    start_ = now;
    end_ = now + (has_look_ahead_ ? kWaitInBurst : kWaitForSecondCommand);
  }
}

bool Burst::is_arriving() const {
  const Seconds now = monotonic_now();
  return now < end_ ||
         (has_look_ahead_ && now < start_ + kLongestPlanning && executor_.workers().is_busy());
}

}  // namespace cubake
