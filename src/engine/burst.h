#pragma once
// ninja and look-ahead send many commands at once. The engine starts none of them until the burst
// has arrived, so that the scheduler can put the longest first.

#include "executor/executor.h"

namespace cubake {

class Burst {
 public:
  explicit Burst(Executor& executor) : executor_(executor) {}

  void note_arrival();
  /// Look-ahead's commands come more slowly than ninja's, and are worth a longer wait.
  void expect_look_ahead() { has_look_ahead_ = true; }
  bool has_look_ahead() const { return has_look_ahead_; }

  /// When to stop waiting for another command, on the monotonic clock.
  Seconds end() const { return end_; }
  /// Also true while look-ahead's commands are being planned, so that the first of them can share
  /// headers with the last.
  bool is_arriving() const;

 private:
  Executor& executor_;
  bool has_look_ahead_ = false;
  Seconds start_ = 0;
  Seconds end_ = 0;
};

}  // namespace cubake
