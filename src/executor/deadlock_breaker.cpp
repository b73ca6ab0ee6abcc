#include "executor/deadlock_breaker.h"

#include <cmath>

#include "system/processes.h"

namespace cubake {

std::vector<TaskId> DeadlockBreaker::find_idle_borrowers() {
  constexpr Seconds kLeastWork = 0.05;
  std::erase_if(cpu_times_, [&](const auto& time) { return !tasks_.started.contains(time.first); });
  std::vector<TaskId> borrowers;
  bool all_idle = true;
  for (const TaskId id : tasks_.started) {
    const TaskEntry& entry = tasks_.entries.at(id);
    if (entry.record.is_suspended()) continue;
    if (entry.borrower == 0) return {};
    borrowers.push_back(id);
    const Seconds cpu = tree_cpu_time(entry.borrower);
    const auto [last, is_new] = cpu_times_.try_emplace(id, cpu);
    all_idle &= !is_new && std::abs(cpu - last->second) < kLeastWork;
    last->second = cpu;
  }
  return all_idle ? borrowers : std::vector<TaskId>();
}

void DeadlockBreaker::check() {
  std::vector<TaskId> borrowers = find_idle_borrowers();
  if (borrowers.empty()) return;
  bool is_wanted = false;
  for (const auto& [id, entry] : tasks_.entries) {
    const bool waits = !tasks_.started.contains(id) || entry.wants_slot_back;
    if (!entry.task.may_be_awaited || !waits) continue;
    scheduler_.hasten(id);
    is_wanted = true;
  }
  if (!is_wanted) return;
  // One slot is enough, unless it is the borrowers' memory that keeps the others waiting.
  if (!scheduler_.short_of_memory()) borrowers.resize(1);
  for (const TaskId id : borrowers) dispatcher_.recall_slot(id);
}

}  // namespace cubake
