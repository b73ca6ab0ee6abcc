#pragma once
// Decides when to examine a stall, and when to report it again.

#include "stall/diagnosis.h"

namespace cubake::stall {

class Reminders {
 public:
  /// `still_for` is StallDetector's.
  bool should_look(Seconds still_for);
  /// True for new findings, and for the same findings each time that the stall has grown fourfold.
  bool should_say(const std::vector<Finding>& findings, Seconds still_for);

 private:
  std::vector<Finding> said_;
  Seconds next_look_ = 0;
  Seconds next_reminder_ = 0;
};

}  // namespace cubake::stall
