#pragma once
// Reads the memory that steps use, gives the scheduler its budget, and stops steps to stay inside.

#include <vector>

#include "executor/setup.h"
#include "executor/task_table.h"
#include "shortcut/shortcuts.h"

namespace cubake {

/// The memory of all builds together, including what cubake holds between steps.
struct MemoryReading {
  Bytes used = 0;
  Bytes budget = 0;
};

class MemoryMonitor {
 public:
  MemoryMonitor(const ExecutorSetup& setup, TaskTable& tasks, Scheduler& scheduler);

  /// The memory of these shortcuts' paused processes counts too.
  void add(SharedStarts& shared) { shared_.push_back(&shared); }
  void remove(SharedStarts& shared) { std::erase(shared_, &shared); }
  bool is_any_shortcut_preparing() const {
    return std::ranges::any_of(shared_, &SharedStarts::is_preparing);
  }

  void check();
  const MemoryReading& last_reading() const { return reading_; }

 private:
  Bytes memory_outside_steps();

  const ExecutorSetup& setup_;
  TaskTable& tasks_;
  Scheduler& scheduler_;
  std::vector<SharedStarts*> shared_;
  const bool scratch_in_memory_;
  Bytes scratch_size_ = 0;
  Seconds next_scratch_reading_ = 0;
  MemoryReading reading_;
};

}  // namespace cubake
