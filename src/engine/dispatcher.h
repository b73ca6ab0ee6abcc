#pragma once
// Does what the scheduler decides: starts tasks, watches their memory, stops and retries them.

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "cluster/cluster.h"
#include "engine/attempt.h"
#include "engine/journal.h"
#include "engine/setup.h"
#include "engine/workers.h"
#include "run/shortage.h"
#include "schedule/history.h"
#include "schedule/scheduler.h"
#include "shortcut/shortcuts.h"

namespace cubake {

enum class TaskEnd : std::uint8_t {
  kFinished,  ///< The tool had its say, for better or worse.
  kCancelled,
  kNotTried,  ///< cubake could not run it.
};

struct Task {
  StepName name;
  std::vector<size_t> after;  ///< Earlier tasks of the same submission.
  /// Called on a thread of its own, perhaps several times. If it is empty, the slot is lent
  /// instead: `on_lent` is called, and the task lasts until `end_loan`.
  std::function<StepResult(StepContext&)> run;
  std::function<pid_t(TaskId)> on_lent;  ///< Returns the process that now has the slot.
  /// Called once, never from inside `submit` or `cancel`, and before any task that waits for this
  /// one starts.
  std::function<void(TaskEnd, StepResult)> on_end;
  /// By a process that has a slot. Only an edge of the outermost ninja cannot be.
  bool may_be_awaited = true;
};

class Dispatcher {
 public:
  Dispatcher(const EngineSetup& setup, Journal& journal, Mailbox& mailbox, SharedPrefixes& shared);

  std::vector<TaskId> submit(std::uint32_t command, std::vector<Task> tasks, Urgency urgency);
  /// These do nothing for a task that has ended.
  void promote(TaskId id);
  void cancel(TaskId id);
  void end_loan(TaskId id, const Outcome& outcome);
  /// A borrower goes on without its slot, as when it only waits for a build of its own.
  void recall_slot(TaskId id);

  /// Starts what may start.
  void admit();
  /// Reads the memory in use, and acts on it.
  void watch_memory();
  /// Raises the estimates that running steps have proved too short, and ends a deadlock.
  void watch_time();
  /// Takes the cluster's room into account, and passes its news on.
  void hear(const Cluster::Status& cluster);

  bool is_idle() const { return entries_.empty(); }
  /// Every slot is taken, and more work waits.
  bool is_saturated() const;
  bool has_steps_away() const;
  Seconds sampling_interval() const { return scheduler_.sampling_interval(); }
  Progress progress() const;
  /// The build has ended.
  void close();

 private:
  struct Entry {
    Task task;
    std::uint32_t command = 0;
    std::vector<std::uint32_t> after_records;
    std::vector<TaskId> dependents;
    std::optional<std::uint32_t> record;  ///< Of the present attempt.
    std::unique_ptr<Attempt> attempt;
    pid_t borrower = 0;
    Seconds borrower_cpu = -1;  ///< At the last look.
    std::optional<Seconds> suspended_at;
    Bytes peak = 0;
    unsigned tries = 0;
    bool cancelled = false;
    bool evicted = false;
    bool wants_slot_back = false;
    bool away = false;  ///< It is suspended here, and runs on the cluster.
  };

  /// How long the steps of a command and tool will take at least.
  using Overruns = std::map<std::pair<std::uint32_t, std::string>, Seconds>;

  void start(TaskId id, Entry& entry);
  void suspend(TaskId id);
  void offer(TaskId id);
  void resume(TaskId id);
  void end_attempt(TaskId id);
  bool retry(TaskId id, Entry& entry, StepResult& result, int error);
  void close_record(Entry& entry, StepEnd end, const StepResult& result);
  void finish(TaskId id, TaskEnd end, StepResult result);
  void recall_idle_slots();
  void revise_estimates();
  Overruns find_overruns() const;
  Bytes memory_outside_steps();

  const EngineSetup& setup_;
  Journal& journal_;
  Mailbox& mailbox_;
  SharedPrefixes& shared_;
  History history_;
  Budget budget_;
  Scheduler scheduler_;
  std::unordered_map<TaskId, Entry> entries_;
  std::set<TaskId> started_;
  const bool scratch_in_memory_;
  Bytes scratch_size_ = 0;
  Seconds scratch_read_at_ = -1;
  Bytes memory_used_ = 0;
  Bytes memory_outside_ = 0;
  size_t done_ = 0;
  size_t learned_ = 0;
  size_t revise_at_ = 1;
  Seconds next_time_check_ = 0;
  Cluster::Status cluster_;
  bool cluster_was_wanted_ = false;
};

}  // namespace cubake
