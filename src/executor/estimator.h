#pragma once
// Keeps the scheduler's estimates of time and memory in line with what steps really take.

#include <map>
#include <optional>
#include <tuple>

#include "executor/memory_guesses.h"
#include "executor/task_table.h"
#include "schedule/history.h"

namespace cubake {

class Estimator {
 public:
  Estimator(const std::string& history_file, TaskTable& tasks, Scheduler& scheduler)
      : history_(history_file), tasks_(tasks), scheduler_(scheduler) {}

  /// Asks the task which shortcuts it is likely to take.
  Estimate estimate_anew(Task& task) const;
  /// A step has run and succeeded. A `copied` step, such as a twin, does not show what a real run
  /// costs.
  void learn(Task& task, const StepRecord& step, bool copied);
  /// A step has done its work, and may wait long for a check of it.
  void learn_early(TaskEntry& entry);
  /// A task has ended, and may have made the inputs that show how large later ones are.
  void weigh_dependents(const TaskEntry& entry);
  /// A step that has preprocessed large headers shows how fast this machine is. Call this after
  /// `weigh_dependents`, which measures the step's output.
  void learn_pace(const TaskEntry& entry, const StepRecord& step);
  /// Revises the estimates by what running steps show, and by the shortcuts that they take.
  void check_running_steps();
  void save() { history_.save(); }

 private:
  using ToolOfCommand = std::tuple<const Journal*, std::uint32_t, std::string>;
  /// How long each step of one tool in one command will take at least.
  using Overruns = std::map<ToolOfCommand, Seconds>;

  Estimate estimate(const StepName& name) const { return history_.estimate(name); }
  static ToolOfCommand tool_of(const TaskEntry& entry);
  /// Brings the history up to date with them too.
  Overruns note_overruns();
  void add_measurement(Task& task, std::optional<Estimate> measured);
  void observe_guesses();
  void revise_all();

  History history_;
  MemoryGuesses memory_guesses_;
  TaskTable& tasks_;
  Scheduler& scheduler_;
  bool was_short_of_memory_ = false;  ///< Until then, caution costs nothing.
  size_t learned_ = 0;
  size_t revise_at_ = 1;
};

}  // namespace cubake
