#include "stall/reminders.h"

namespace cubake::stall {

bool Reminders::should_look(Seconds still_for) {
  // What was said is kept, so that a download that keeps pausing is not reported at each pause.
  if (still_for == 0) next_look_ = 0;
  if (still_for == 0 || still_for < next_look_) return false;
  next_look_ = still_for + std::max(kStallTime / 3, still_for / 10);
  return true;
}

bool Reminders::should_say(const std::vector<Finding>& findings, Seconds still_for) {
  if (findings.empty() || (findings == said_ && still_for < next_reminder_)) return false;
  said_ = findings;
  next_reminder_ = 4 * still_for;
  return true;
}

}  // namespace cubake::stall
