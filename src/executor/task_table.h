#pragma once
// The tasks of all builds that have not ended. The dispatcher adds and removes them; the estimator
// and the monitors read them.

#include <map>
#include <memory>
#include <set>

#include "executor/attempt.h"
#include "executor/task.h"
#include "executor/task_record.h"

namespace cubake {

struct TaskEntry {
  Task task;
  TaskRecord record;
  std::vector<TaskId> dependents;
  std::unique_ptr<Attempt> attempt;
  pid_t borrower = 0;  ///< The process that the slot is lent to.
  unsigned tries = 0;
  bool cancelled = false;
  bool evicted = false;  ///< It was stopped to free memory, and will run again.
  bool wants_slot_back = false;
  bool was_learned_early = false;
};

struct TaskTable {
  std::map<TaskId, TaskEntry> entries;
  std::set<TaskId> started;  ///< Those with an attempt or a borrower, suspended or not.

  TaskEntry* find(TaskId id) {
    const auto found = entries.find(id);
    return found != entries.end() ? &found->second : nullptr;
  }
};

}  // namespace cubake
