#pragma once
// Decides which steps run when. A pure state machine: it knows no process, file or clock.

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "support/units.h"

namespace cubake {

enum class TaskId : std::uint32_t {};

struct Estimate {
  Seconds duration = 0;
  Bytes memory = 0;
  /// By what share of itself the duration may well be wrong.
  double doubt = 0;
  Seconds lead = 0;       ///< It is ranked as if its path were this much longer.
  bool is_guess = false;  ///< No step of its tool has ended yet.
};

struct Budget {
  unsigned slots = 1;
  Bytes memory = 0;
};

/// The part of a cluster that the build may use.
struct ClusterCapacity {
  unsigned cores = 0;
  Bytes memory = 0;
  Bytes largest = 0;     ///< The memory of its largest node.
  Seconds overhead = 0;  ///< What dispatch and transfer add to a task.
};

struct RemoteStart {
  TaskId task{};
  Bytes memory = 0;  ///< The memory to request from the cluster.
};

struct TaskSpec {
  Estimate estimate;
  std::vector<size_t> after;  ///< Earlier entries of the same `add`.
  bool stoppable = true;  ///< False if it cannot be run again, and so is never stopped for memory.
};

enum class Urgency : std::uint8_t { kSpeculative, kRequested };

class Scheduler {
 public:
  explicit Scheduler(Budget budget);
  ~Scheduler();

  void set_budget(Budget budget);
  unsigned slots() const;
  /// Lowers the number of slots to `most`, but never below one.
  void limit_slots(size_t most);
  /// Adds one command's graph. Ids are never used again.
  std::vector<TaskId> add(const std::vector<TaskSpec>& tasks, Urgency urgency);
  /// The build has now asked for a task that was speculative.
  void promote(TaskId task);
  /// A waiting task goes ahead of all others.
  void hasten(TaskId task);
  /// A better estimate for a task, waiting or running. It never takes away the extra memory that
  /// `requeue` gave.
  void revise(TaskId task, Estimate estimate);

  /// The tasks to start or resume now. If nothing runs and a task is ready, there is at least one.
  /// A task on the critical path goes first. After it come requested tasks, then those of commands
  /// that began first, then those with the longest path.
  std::vector<TaskId> admit(Seconds now);
  /// Reports the memory that a running task uses now.
  void observe(TaskId task, Bytes memory);
  /// The running task to stop, if real use is about to pass the budget; never the last one. It is
  /// named once, and keeps its slot until `requeue` or `remove`. Ask again until there is none.
  std::optional<TaskId> choose_victim();
  /// When to observe again: sooner when real use is near the budget.
  Seconds sampling_interval() const;
  /// A task that was stopped or killed waits again, with more memory each time, until it runs
  /// alone. False if it has already failed while running alone. The caller must then remove it.
  bool requeue(TaskId task);
  /// A running task gives up its slot and memory, and then asks for them back, ahead of all others.
  void suspend(TaskId task);
  void resume(TaskId task);
  /// A suspended task could go on without what it waits for. Until `resume`, `admit` names it for a
  /// slot that has had nothing to do for `patience`.
  void park(TaskId task, Seconds patience);
  void set_cluster(ClusterCapacity room);
  /// A running task could run on the cluster. If that pays, it is suspended until `send` names it,
  /// or until `admit` does, for a slot that has nothing else to do. `resume` calls it back.
  bool offer(TaskId task);
  /// The offered tasks that have a place on the cluster now.
  std::vector<RemoteStart> send(Seconds now);
  /// The task is over, in whatever state it was. Those that wait for it no longer do. Every method
  /// ignores a task that is over.
  void remove(TaskId task);

  size_t idle_slots() const;
  /// Whether `admit` last left a slot empty for lack of memory.
  bool short_of_memory() const;
  Seconds time_left(Seconds now) const;
  /// The mean doubt of the work that is left.
  double doubt(Seconds now) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cubake
