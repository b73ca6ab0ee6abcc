#include "schedule/running_tasks.h"

#include <algorithm>
#include <utility>

namespace cubake::scheduling {

void Running::observe(Bytes memory) {
  const Bytes expected = std::max(used, estimate.memory);
  surge = memory > expected ? memory - expected : 0;
  used = memory;
  peak = std::max(peak, memory);
}

Bytes Running::claim() const {
  // Nothing says where a task that has outgrown its estimate will stop.
  return peak > estimate.memory ? std::max(peak + peak / 8, imminent()) : estimate.memory;
}

Seconds Running::time_left(Seconds now) const {
  return std::max(0.0, started + estimate.duration - now);
}

void RunningTasks::set_budget(Bytes budget) {
  budget_ = budget;
  headroom_ = std::min(budget / 8, 512 * kMiB + budget / 32);
}

void RunningTasks::erase(TaskId id) {
  std::erase_if(tasks_, [id](const Running& task) { return task.id == id; });
}

Running* RunningTasks::find(TaskId id) {
  for (Running& task : tasks_) {
    if (task.id == id) return &task;
  }
  return nullptr;
}

Bytes RunningTasks::claimed() const {
  Bytes total = 0;
  for (const Running& task : tasks_) total += task.claim();
  return total;
}

Bytes RunningTasks::imminent() const {
  Bytes total = 0;
  for (const Running& task : tasks_) total += task.stopping ? 0 : task.imminent();
  return total;
}

Reservation RunningTasks::reserve(Bytes memory, Seconds now) const {
  std::vector<std::pair<Seconds, Bytes>> ends;
  ends.reserve(tasks_.size());
  for (const Running& task : tasks_) ends.emplace_back(task.time_left(now), task.claim());
  std::sort(ends.begin(), ends.end());

  Reservation reservation;
  Bytes needed = claimed() + memory;
  for (const auto& [time, claim] : ends) {
    if (needed <= ceiling()) break;
    needed -= claim;
    reservation.wait = time;
  }
  reservation.spare = needed < ceiling() ? ceiling() - needed : 0;
  return reservation;
}

bool RunningTasks::near_budget() const {
  return tasks_.size() > 1 && imminent() + 4 * headroom_ > budget_;
}

std::optional<TaskId> RunningTasks::choose_victim(Seconds now) {
  const Bytes limit = budget_ - headroom_ / 2;
  const Bytes total = imminent();
  if (total <= limit) return std::nullopt;

  constexpr Seconds kRestartCost = 0.1;
  Running* victim = nullptr;
  double least_waste = 0;
  bool passed_oldest = false;
  for (Running& task : tasks_) {
    if (task.stopping || task.used == 0) continue;
    // The oldest is spared, so that the build always makes progress.
    if (!std::exchange(passed_oldest, true) || !task.stoppable) continue;
    const Bytes freed = std::min(task.imminent(), total - limit);
    const double waste = (now - task.started + kRestartCost) / static_cast<double>(freed);
    if (victim == nullptr || waste <= least_waste) {
      victim = &task;
      least_waste = waste;
    }
  }
  if (victim == nullptr) return std::nullopt;
  victim->stopping = true;
  return victim->id;
}

}  // namespace cubake::scheduling
