#include "executor/dispatcher.h"

#include <utility>

#include "run/shortage.h"
#include "support/assert.h"

namespace cubake {
namespace {

// Ends the retries of a step that is short of something other than memory.
constexpr unsigned kMaxTries = 12;

}  // namespace

std::vector<TaskId> Dispatcher::submit(Journal& journal, std::uint32_t command,
                                       std::vector<Task> tasks, Urgency urgency) {
  CUBAKE_ASSERT(command < journal.record.commands.size());
  std::vector<TaskSpec> specs;
  specs.reserve(tasks.size());
  for (Task& task : tasks)
    specs.push_back({estimator_.estimate_anew(task), task.after, task.run != nullptr});
  std::vector<TaskId> ids = scheduler_.add(specs, urgency);
  for (size_t i = 0; i < tasks.size(); ++i) {
    for (const size_t earlier : tasks[i].after) {
      tasks_.entries.at(ids[earlier]).dependents.push_back(ids[i]);
    }
    tasks_.entries.emplace(ids[i], TaskEntry{std::move(tasks[i]), TaskRecord(journal, command)});
  }
  journal.tasks_submitted += ids.size();
  return ids;
}

void Dispatcher::cancel(TaskId id) {
  TaskEntry* entry = tasks_.find(id);
  if (entry == nullptr || std::exchange(entry->cancelled, true)) return;
  if (entry->attempt) return entry->attempt->stop();
  close_record(*entry, StepEnd::kCancelled, {});
  mailbox_.post([this, id] { finish(id, TaskEnd::kCancelled, {}); });
}

void Dispatcher::end_loan(TaskId id, const Outcome& outcome) {
  TaskEntry* entry = tasks_.find(id);
  if (entry == nullptr || entry->cancelled || !entry->record.index()) return;
  close_record(*entry, outcome.status.ok() ? StepEnd::kRan : StepEnd::kFailed, {outcome});
  finish(id, TaskEnd::kFinished, {outcome});
}

void Dispatcher::recall_slot(TaskId id) {
  const TaskEntry* entry = tasks_.find(id);
  if (entry != nullptr && entry->borrower != 0 && !entry->cancelled) suspend(id);
}

void Dispatcher::suspend(TaskId id) {
  TaskRecord& record = tasks_.entries.at(id).record;
  if (record.is_suspended()) return;
  record.suspend();
  scheduler_.suspend(id);
}

void Dispatcher::learn_early(TaskId id) { estimator_.learn_early(tasks_.entries.at(id)); }

void Dispatcher::park(TaskId id, Seconds patience) {
  suspend(id);
  scheduler_.park(id, patience);
}

void Dispatcher::resume(TaskId id) {
  TaskEntry& entry = tasks_.entries.at(id);
  // A parked step got an idle slot just as it asked for one.
  if (!entry.record.is_suspended()) return entry.attempt->grant_slot();
  entry.record.end_remote();
  entry.wants_slot_back = true;
  scheduler_.resume(id);
}

void Dispatcher::offer_to_cluster(TaskId id) {
  TaskEntry& entry = tasks_.entries.at(id);
  has_wanted_cluster_ = true;
  if (entry.cancelled || !scheduler_.offer(id)) return entry.attempt->grant_slot();
  entry.record.suspend();
}

void Dispatcher::admit() {
  // The first files were submitted before it was known which others share their headers.
  if (tasks_.started.empty() && !tasks_.entries.empty()) estimator_.check_running_steps();
  for (const RemoteStart& remote : scheduler_.send(monotonic_now())) {
    TaskEntry& entry = tasks_.entries.at(remote.task);
    if (!entry.record.index() || !entry.record.is_suspended()) continue;
    entry.record.start_remote();
    entry.attempt->send_to_cluster(remote.memory);
  }
  for (const TaskId id : scheduler_.admit(monotonic_now())) {
    TaskEntry& entry = tasks_.entries.at(id);
    entry.wants_slot_back = false;
    if (entry.cancelled) continue;  // The mailbox already holds its end.
    if (!entry.attempt) {
      start(id, entry);
    } else if (entry.record.is_suspended()) {
      entry.record.resume();
      entry.attempt->grant_slot();
    }
  }
}

void Dispatcher::start(TaskId id, TaskEntry& entry) {
  entry.record.begin(entry.task.name);
  tasks_.started.insert(id);
  ++entry.tries;
  if (!entry.task.run) {
    entry.borrower = entry.task.on_lent(id);
    return;
  }
  const auto posting = [this, id](void (Dispatcher::*handler)(TaskId)) {
    return [this, id, handler] { mailbox_.post([this, id, handler] { (this->*handler)(id); }); };
  };
  const auto on_park = [this, id](Seconds patience) {
    mailbox_.post([this, id, patience] { park(id, patience); });
  };
  entry.attempt = std::make_unique<Attempt>(
      Attempt::Hooks{entry.task.run, posting(&Dispatcher::suspend), on_park,
                     posting(&Dispatcher::resume), posting(&Dispatcher::offer_to_cluster),
                     posting(&Dispatcher::learn_early), posting(&Dispatcher::end_attempt)},
      groups_);
}

void Dispatcher::end_attempt(TaskId id) {
  TaskEntry& entry = tasks_.entries.at(id);
  StepResult result = entry.attempt->take_result();
  const int error = entry.attempt->error();
  entry.attempt.reset();
  if (entry.cancelled) {
    close_record(entry, StepEnd::kCancelled, result);
    return finish(id, TaskEnd::kCancelled, {});
  }
  const bool ok = result.outcome.status.ok();
  if (!ok && retry(id, entry, result, error)) return;
  const bool cached = result.origin == Origin::kCached;
  close_record(entry, !ok ? StepEnd::kFailed : cached ? StepEnd::kCached : StepEnd::kRan, result);
  finish(id, error != 0 ? TaskEnd::kNotTried : TaskEnd::kFinished, std::move(result));
}

bool Dispatcher::retry(TaskId id, TaskEntry& entry, StepResult& result, int error) {
  const bool evicted = std::exchange(entry.evicted, false);
  const Shortage shortage = shortage_behind(result.outcome, error);
  if (!evicted && (shortage == Shortage::kNone || entry.tries >= kMaxTries)) return false;
  if (!scheduler_.requeue(id)) return false;
  if (evicted) {
    result.note = "stopped to stay inside the memory budget";
  } else if (shortage == Shortage::kMemory) {
    result.note = "killed, or out of memory";
  } else {
    result.note = "no process could be started";
    scheduler_.limit_slots(tasks_.started.size() - 1);
  }
  close_record(entry, StepEnd::kRetried, result);
  tasks_.started.erase(id);
  return true;
}

void Dispatcher::close_record(TaskEntry& entry, StepEnd end, const StepResult& result) {
  const std::optional<std::uint32_t> index = entry.record.index();
  if (!index) return;
  const StepRecord& step = entry.record.end(end, result);
  if (end != StepEnd::kRan && end != StepEnd::kCached) return;
  for (const TaskId id : entry.dependents) {
    if (TaskEntry* dependent = tasks_.find(id)) dependent->record.add_predecessor(*index);
  }
  estimator_.weigh_dependents(entry);
  if (end != StepEnd::kRan) return;
  estimator_.learn_pace(entry, step);
  estimator_.learn(entry.task, step, result.was_copied);
}

void Dispatcher::finish(TaskId id, TaskEnd end, StepResult result) {
  TaskEntry& entry = tasks_.entries.at(id);
  CUBAKE_ASSERT(!entry.attempt && !entry.record.index());
  ++entry.record.journal().tasks_done;
  const auto on_end = std::move(entry.task.on_end);
  tasks_.entries.erase(id);
  tasks_.started.erase(id);
  scheduler_.remove(id);
  on_end(end, std::move(result));
}

}  // namespace cubake
