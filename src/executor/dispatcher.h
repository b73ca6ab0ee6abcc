#pragma once
// Takes each task from its submission to its end: starts it when the scheduler says so, and runs it
// again if the machine was the cause of its failure.

#include "executor/estimator.h"
#include "executor/mailbox.h"
#include "executor/task_table.h"

namespace cubake {

class Dispatcher {
 public:
  Dispatcher(TaskTable& tasks, Scheduler& scheduler, Estimator& estimator, Mailbox& mailbox,
             StepGroups& groups)
      : tasks_(tasks),
        scheduler_(scheduler),
        estimator_(estimator),
        mailbox_(mailbox),
        groups_(groups) {}

  /// Adds the tasks of one command, which is an index into the record of `journal`. The journal has
  /// to outlive them.
  std::vector<TaskId> submit(Journal& journal, std::uint32_t command, std::vector<Task> tasks,
                             Urgency urgency);
  /// These do nothing for a task that has ended.
  void promote(TaskId id) { scheduler_.promote(id); }
  void cancel(TaskId id);
  void end_loan(TaskId id, const Outcome& outcome);
  /// A borrower goes on without its slot, as when it only waits for a build of its own.
  void recall_slot(TaskId id);

  /// Starts, resumes or sends away what the scheduler allows now.
  void admit();
  /// Whether any step was fit to run on a cluster.
  bool has_wanted_cluster() const { return has_wanted_cluster_; }

 private:
  void start(TaskId id, TaskEntry& entry);
  void suspend(TaskId id);
  void learn_early(TaskId id);
  void park(TaskId id, Seconds patience);
  void resume(TaskId id);
  void offer_to_cluster(TaskId id);
  void end_attempt(TaskId id);
  bool retry(TaskId id, TaskEntry& entry, StepResult& result, int error);
  void close_record(TaskEntry& entry, StepEnd end, const StepResult& result);
  void finish(TaskId id, TaskEnd end, StepResult result);

  TaskTable& tasks_;
  Scheduler& scheduler_;
  Estimator& estimator_;
  Mailbox& mailbox_;
  StepGroups& groups_;
  bool has_wanted_cluster_ = false;
};

}  // namespace cubake
