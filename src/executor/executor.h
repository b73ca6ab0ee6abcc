#pragma once
// Runs the tasks of any number of builds in one set of slots and one memory budget. It knows no
// socket and no terminal. Its owner has the event loop, and makes every call from one thread:
//
//   poll(executor.fd(), until executor.next_check());
//   executor.deliver();
//   executor.check();
//   executor.dispatcher().admit();

#include "cluster/cluster.h"
#include "executor/deadlock_breaker.h"
#include "executor/dispatcher.h"
#include "executor/memory_monitor.h"
#include "executor/workers.h"
#include "report/reporter.h"

namespace cubake {

class Executor {
 public:
  explicit Executor(ExecutorSetup setup);

  const ExecutorSetup& setup() const { return setup_; }
  Dispatcher& dispatcher() { return dispatcher_; }
  Workers& workers() { return workers_; }
  /// Null if there is none.
  Cluster* cluster() const { return cluster_.get(); }

  /// While a build is attached, its journal gets the readings of memory, and the memory that its
  /// shortcuts hold counts against the budget.
  void attach(Journal& journal, SharedStarts& shared);
  void detach(Journal& journal, SharedStarts& shared);
  /// `Dispatcher::submit`, with a budget that is up to date.
  std::vector<TaskId> submit(Journal& journal, std::uint32_t command, std::vector<Task> tasks,
                             Urgency urgency);

  /// Readable when another thread has finished something. Then call `deliver`.
  int fd() const { return mailbox_.fd(); }
  void deliver() { mailbox_.deliver(); }
  /// When `check` is due, on the monotonic clock. Nothing while there is no task.
  std::optional<Seconds> next_check() const;
  /// Does what is due: reads memory, revises estimates, ends a deadlock, asks the cluster.
  void check();
  /// Waits for the workers and saves the history. No task may be left.
  void close();
  /// For an owner that has failed: kills every step and waits for the workers. No task's `on_end`
  /// is called.
  void abandon_tasks();

  bool is_idle() const { return tasks_.entries.empty(); }
  /// Every slot is taken, and more work waits.
  bool is_saturated() const;
  bool has_remote_steps() const;
  /// As of the last `check`, with no more cores than this process can serve.
  const Cluster::Status& cluster_status() const { return cluster_status_; }
  /// The steps are those of this build; memory and the time left are those of all builds.
  Progress progress(const Journal& journal) const;

 private:
  void check_memory();
  void check_cluster();
  std::string_view why_idle() const;

  const ExecutorSetup setup_;
  const std::unique_ptr<Cluster> cluster_;
  Mailbox mailbox_;
  Workers workers_;
  TaskTable tasks_;
  Scheduler scheduler_;
  Estimator estimator_;
  Dispatcher dispatcher_;
  MemoryMonitor memory_;
  DeadlockBreaker deadlocks_;
  std::vector<Journal*> journals_;
  Cluster::Status cluster_status_;
  Seconds next_memory_check_ = 0;
  Seconds next_time_check_ = 0;
};

}  // namespace cubake
