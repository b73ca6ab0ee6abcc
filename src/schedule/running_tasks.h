#pragma once
// The tasks that hold a slot, and the arithmetic of their memory. There are at most as many as
// slots, so plain scans do.

#include <optional>
#include <vector>

#include "schedule/scheduler.h"

namespace cubake::scheduling {

struct Running {
  TaskId id{};
  Seconds started = 0;
  Estimate estimate;
  bool stoppable = true;
  bool stopping = false;     ///< It was chosen to be stopped, to free memory.
  bool could_leave = false;  ///< The cluster would have suited it.
  Bytes used = 0;
  Bytes peak = 0;
  Bytes surge = 0;  ///< How much it grew beyond its estimate between the last two observations.

  void observe(Bytes memory);
  /// The memory that it may reach before the next observation can get a task stopped.
  Bytes imminent() const { return used + 2 * surge; }
  /// The memory that is reserved for it when other tasks are admitted.
  Bytes claim() const;
  Seconds time_left(Seconds now) const;
};

/// How long a task that does not fit has to wait, and how much memory will be spare then.
struct Reservation {
  Seconds wait = 0;
  Bytes spare = 0;
};

class RunningTasks {
 public:
  void set_budget(Bytes budget);
  /// Claims stay below this. The rest of the budget is for growth between two observations.
  Bytes ceiling() const { return budget_ - headroom_; }

  void add(const Running& task) { tasks_.push_back(task); }
  void erase(TaskId id);
  Running* find(TaskId id);
  const std::vector<Running>& all() const { return tasks_; }

  bool fits(Bytes memory) const { return claimed() + memory <= ceiling(); }
  Reservation reserve(Bytes memory, Seconds now) const;
  bool near_budget() const;
  /// Marks and names the task whose loss wastes the least time for the memory that it frees.
  std::optional<TaskId> choose_victim(Seconds now);

 private:
  Bytes claimed() const;
  Bytes imminent() const;

  std::vector<Running> tasks_;  // Oldest first.
  Bytes budget_ = 0;
  Bytes headroom_ = 0;
};

}  // namespace cubake::scheduling
