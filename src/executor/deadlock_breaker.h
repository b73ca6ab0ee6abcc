#pragma once
// Processes that borrow every slot and then do nothing may be waiting, through a lock or a pipe,
// for a compile that has no slot. This takes a slot back from them.

#include <map>

#include "executor/dispatcher.h"

namespace cubake {

class DeadlockBreaker {
 public:
  DeadlockBreaker(const TaskTable& tasks, Scheduler& scheduler, Dispatcher& dispatcher)
      : tasks_(tasks), scheduler_(scheduler), dispatcher_(dispatcher) {}

  /// To be called about once a second. It compares CPU times with those of the last call.
  void check();

 private:
  /// The tasks that hold the slots, if all of them are idle borrowers. Otherwise it is empty.
  std::vector<TaskId> find_idle_borrowers();

  const TaskTable& tasks_;
  Scheduler& scheduler_;
  Dispatcher& dispatcher_;
  std::map<TaskId, Seconds> cpu_times_;
};

}  // namespace cubake
