#include "executor/estimator.h"

#include <utility>

#include "report/tally.h"

namespace cubake {

namespace {

// With this much preprocessed text, a parser's time goes to libraries.
constexpr Bytes kLargeText = 5 * kMiB;

void update_time_factor(Task& task) {
  if (task.time_factor) task.name.time_factor = task.time_factor();
}

}  // namespace

Estimate Estimator::estimate_anew(Task& task) const {
  update_time_factor(task);
  return estimate(task.name);
}

void Estimator::add_measurement(Task& task, std::optional<Estimate> measured) {
  update_time_factor(task);
  if (measured) history_.learn(task.name, *measured);
  if (++learned_ >= revise_at_) revise_all();
}

void Estimator::learn(Task& task, const StepRecord& step, bool copied) {
  const Estimate measured{busy_time(step) - step.travel, step.usage.peak_memory};
  add_measurement(task, copied ? std::nullopt : std::optional(measured));
}

// The step's estimate becomes the time that it has spent, so it no longer counts as work to come.
void Estimator::learn_early(TaskEntry& entry) {
  if (std::exchange(entry.was_learned_early, true) || entry.record.is_suspended()) return;
  add_measurement(entry.task, Estimate{entry.record.time_in_slot(), entry.record.peak()});
}

void Estimator::learn_pace(const TaskEntry& entry, const StepRecord& step) {
  if (step.tool != name_of(StepKind::kPreprocess) || !step.shortcuts.empty()) return;
  for (const TaskId id : entry.dependents) {
    const TaskEntry* dependent = tasks_.find(id);
    if (dependent == nullptr) continue;
    const StepName& name = dependent->task.name;
    if (name.tool == name_of(StepKind::kFrontEnd) && name.has_large_headers)
      history_.learn_preprocessing(name.input, busy_time(step));
  }
}

void Estimator::weigh_dependents(const TaskEntry& entry) {
  for (const TaskId id : entry.dependents) {
    TaskEntry* dependent = tasks_.find(id);
    if (dependent == nullptr) continue;
    Task& task = dependent->task;
    if (task.measure_input && task.name.input == 0 && !tasks_.started.contains(id)) {
      task.name.input = task.measure_input();
      task.name.has_large_headers =
          task.name.tool != name_of(StepKind::kAssemble) && task.name.input >= kLargeText;
      scheduler_.revise(id, estimate_anew(task));
    }
    // The host compiler's text is known as soon as cudafe++'s is.
    if (task.name.tool == name_of(StepKind::kFrontEnd)) weigh_dependents(*dependent);
  }
}

void Estimator::check_running_steps() {
  was_short_of_memory_ |= scheduler_.short_of_memory();
  observe_guesses();
  revise_all();
}

void Estimator::observe_guesses() {
  memory_guesses_.begin_round();
  for (const TaskId id : tasks_.started) {
    const auto& entry = tasks_.entries.at(id);
    if (!entry.record.index() || entry.record.is_suspended() ||
        !estimate(entry.task.name).is_guess) {
      continue;
    }
    memory_guesses_.observe(id, entry.task.name.tool, entry.record.time_in_slot(),
                            entry.record.peak());
  }
}

Estimator::ToolOfCommand Estimator::tool_of(const TaskEntry& entry) {
  return {&entry.record.journal(), entry.record.command(), entry.task.name.tool};
}

// If a step outlasts its estimate, so will the same tool's steps for the file's other targets.
Estimator::Overruns Estimator::note_overruns() {
  constexpr Seconds kShortest = 5;
  constexpr double kLikelyTotal = 1.25;
  Overruns overruns;
  std::vector<std::pair<StepName, Seconds>> overdue;
  history_.set_overdue({});
  for (const TaskId id : tasks_.started) {
    const TaskEntry& entry = tasks_.entries.at(id);
    if (!entry.record.index() || entry.record.is_suspended()) continue;
    const Seconds total = kLikelyTotal * entry.record.time_in_slot();
    if (total < std::max(kShortest, estimate(entry.task.name).duration)) continue;
    Seconds& longest = overruns[tool_of(entry)];
    longest = std::max(longest, total);
    overdue.emplace_back(entry.task.name, total);
  }
  history_.set_overdue(overdue);
  return overruns;
}

// This runs after every step of a small build, and less often in a large one, so that its total
// cost stays linear in the number of steps.
void Estimator::revise_all() {
  constexpr double kDoubtOfOverrun = 0.5;
  revise_at_ = learned_ + 1 + std::min(learned_ / 4, tasks_.entries.size() / 50);
  for (auto& [id, entry] : tasks_.entries) update_time_factor(entry.task);
  const Overruns overruns = note_overruns();
  std::set<std::string_view> guessed_tools;
  for (const auto& [id, entry] : tasks_.entries) {
    const StepName& name = entry.task.name;
    Estimate revised = estimate(name);
    // A command that is not understood could be anything.
    if (was_short_of_memory_ && revised.is_guess &&
        !is_one_of(name.tool, {"whole", "edge", "link"})) {
      const bool is_first = guessed_tools.insert(name.tool).second;
      revised.memory = memory_guesses_.lowered(name.tool, revised.memory, is_first);
    }
    if (const auto overrun = overruns.find(tool_of(entry)); overrun != overruns.end()) {
      revised.duration = std::max(revised.duration, overrun->second);
      revised.doubt = std::max(revised.doubt, kDoubtOfOverrun);
    }
    // Until its input shows more, ptxas is likely to be slow where cicc is.
    if (name.tool == name_of(StepKind::kAssemble) && name.input == 0) {
      ToolOfCommand cicc = tool_of(entry);
      std::get<std::string>(cicc) = name_of(StepKind::kDeviceCompile);
      if (const auto overrun = overruns.find(cicc); overrun != overruns.end())
        revised.duration = std::max(revised.duration, history_.ptxas_per_cicc() * overrun->second);
    }
    scheduler_.revise(id, revised);
  }
}

}  // namespace cubake
