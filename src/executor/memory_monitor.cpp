#include "executor/memory_monitor.h"

#include "support/files.h"
#include "system/processes.h"
#include "system/scratch.h"

namespace cubake {

MemoryMonitor::MemoryMonitor(const ExecutorSetup& setup, TaskTable& tasks, Scheduler& scheduler)
    : setup_(setup),
      tasks_(tasks),
      scheduler_(scheduler),
      scratch_in_memory_(is_in_memory(setup.scratch)) {}

Bytes MemoryMonitor::memory_outside_steps() {
  constexpr Seconds kScratchInterval = 0.5;
  if (scratch_in_memory_ && monotonic_now() > next_scratch_reading_) {
    scratch_size_ = tree_size(setup_.scratch);
    next_scratch_reading_ = monotonic_now() + kScratchInterval;
  }
  Bytes total = scratch_size_;
  for (SharedStarts* shared : shared_) {
    for (const pid_t group : shared->resident_groups()) total += tree_memory(group);
  }
  return total;
}

void MemoryMonitor::check() {
  MemoryUse use{.outside = memory_outside_steps()};
  for (const TaskId id : tasks_.started) {
    TaskEntry& entry = tasks_.entries.at(id);
    if (entry.attempt) entry.attempt->enforce_stop();
    const Bytes memory = entry.attempt ? entry.attempt->memory() : tree_memory(entry.borrower);
    entry.record.observe_memory(memory);
    (entry.record.is_suspended() ? use.outside : use.steps) += memory;
    if (!entry.record.is_suspended()) scheduler_.observe(id, memory);
  }
  const Machine& machine = setup_.machine;
  const Bytes for_steps =
      memory_for_steps(setup_.settings, machine.limits(), machine.free_memory(), use);
  scheduler_.set_budget({scheduler_.slots(), for_steps});
  reading_ = {use.steps + use.outside, for_steps + use.outside};

  for (SharedStarts* shared : shared_) {
    if (!scheduler_.short_of_memory() || shared->release_memory()) break;
  }
  while (const auto victim = scheduler_.choose_victim()) {
    TaskEntry& entry = tasks_.entries.at(*victim);
    entry.evicted = true;
    if (entry.attempt) entry.attempt->stop();
  }
}

}  // namespace cubake
