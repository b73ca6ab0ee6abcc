#include "executor/estimator.h"

#include "report/tally.h"

namespace cubake {

void Estimator::learn(const StepName& name, const StepRecord& step, bool copied) {
  if (!copied) history_.learn(name, {busy_time(step) - step.travel, step.usage.peak_memory});
  if (++learned_ >= revise_at_) revise_all();
}

void Estimator::check_running_steps() {
  if (!find_overruns().empty()) revise_all();
}

Estimator::ToolOfCommand Estimator::tool_of(const TaskEntry& entry) {
  return {&entry.record.journal(), entry.record.command(), entry.task.name.tool};
}

// If a step outlasts its estimate, so will the same tool's steps for the file's other targets.
Estimator::Overruns Estimator::find_overruns() const {
  constexpr Seconds kShortest = 5;
  constexpr double kLikelyTotal = 1.25;
  Overruns overruns;
  for (const TaskId id : tasks_.started) {
    const TaskEntry& entry = tasks_.entries.at(id);
    if (!entry.record.index() || entry.record.is_suspended()) continue;
    const Seconds total = kLikelyTotal * entry.record.time_in_slot();
    if (total < std::max(kShortest, estimate(entry.task.name).duration)) continue;
    Seconds& longest = overruns[tool_of(entry)];
    longest = std::max(longest, total);
  }
  return overruns;
}

// This runs after every step of a small build, and less often in a large one, so that its total
// cost stays linear in the number of steps.
void Estimator::revise_all() {
  revise_at_ = learned_ + 1 + std::min(learned_ / 4, tasks_.entries.size() / 50);
  const Overruns overruns = find_overruns();
  for (const auto& [id, entry] : tasks_.entries) {
    Estimate revised = estimate(entry.task.name);
    const auto overrun = overruns.find(tool_of(entry));
    if (overrun != overruns.end()) revised.duration = std::max(revised.duration, overrun->second);
    scheduler_.revise(id, revised);
  }
}

}  // namespace cubake
