#pragma once

#include <functional>
#include <vector>

#include "run/runner.h"
#include "schedule/history.h"

namespace cubake {

enum class TaskEnd : std::uint8_t {
  kFinished,  ///< The tool ran to its end, and succeeded or failed.
  kCancelled,
  kNotTried,  ///< cubake could not run it.
};

/// Work that needs one of the scheduler's slots.
struct Task {
  StepName name;
  std::vector<size_t> after;  ///< Earlier tasks of the same submission.
  /// Called on a thread of its own, perhaps several times. If it is empty, the slot is lent to
  /// another process instead: `on_lent` is called, and the task lasts until `end_loan`.
  std::function<StepResult(StepContext&)> run;
  /// If set, gives `StepName::input` when a task before this one has ended.
  std::function<Bytes()> measure_input;
  /// If set, gives `StepName::time_factor` at any time.
  std::function<double()> time_factor;
  std::function<pid_t(TaskId)> on_lent;  ///< Returns the process that now has the slot.
  /// Called once, never from inside `submit` or `cancel`, and before any task that waits for this
  /// one starts.
  std::function<void(TaskEnd, StepResult)> on_end;
  /// Whether a process that holds a slot could be waiting for this task. That is true of every
  /// task but the edges of the outermost ninja.
  bool may_be_awaited = true;
};

}  // namespace cubake
