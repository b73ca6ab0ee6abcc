#include "executor/executor.h"

#include "support/assert.h"
#include "support/files.h"

namespace cubake {

Executor::Executor(ExecutorSetup setup)
    : setup_(std::move(setup)),
      cluster_(open_cluster(setup_.settings.cluster, setup_.env)),
      workers_(mailbox_, setup_.capacity.workers),
      scheduler_({setup_.capacity.slots}),
      estimator_(join_path(setup_.settings.cache_dir, "history"), tasks_, scheduler_),
      dispatcher_(tasks_, scheduler_, estimator_, mailbox_, setup_.groups),
      memory_(setup_, tasks_, scheduler_),
      deadlocks_(tasks_, scheduler_, dispatcher_) {}

void Executor::attach(Journal& journal, SharedStarts& shared) {
  journals_.push_back(&journal);
  memory_.add(shared);
}

void Executor::detach(Journal& journal, SharedStarts& shared) {
  std::erase(journals_, &journal);
  memory_.remove(shared);
}

std::vector<TaskId> Executor::submit(Journal& journal, std::uint32_t command,
                                     std::vector<Task> tasks, Urgency urgency) {
  if (is_idle()) check_memory();  // Nobody reads memory while there is no task.
  return dispatcher_.submit(journal, command, std::move(tasks), urgency);
}

std::optional<Seconds> Executor::next_check() const {
  return is_idle() ? std::nullopt : std::optional(next_memory_check_);
}

void Executor::check() {
  const Seconds now = monotonic_now();
  if (!is_idle() && now >= next_memory_check_) {
    check_memory();
    if (now >= next_time_check_) {
      // Both look at every task, so a large build has them less often.
      next_time_check_ = now + 1 + static_cast<Seconds>(tasks_.entries.size()) / 1000;
      estimator_.check_running_steps();
      deadlocks_.check();
    }
    next_memory_check_ = now + scheduler_.sampling_interval();
  }
  if (cluster_) check_cluster();
}

void Executor::check_memory() {
  memory_.check();
  const MemoryReading& reading = memory_.last_reading();
  for (Journal* journal : journals_) journal->sample_memory(reading.used, reading.budget);
}

void Executor::check_cluster() {
  cluster_status_ = cluster_->status();
  // Each remote core takes two threads here for steps, and one in the helper.
  const unsigned most_cores = setup_.machine.limits().processes.value_or(~0U) / 8;
  cluster_status_.room.cores = std::min(cluster_status_.room.cores, most_cores);
  scheduler_.set_cluster(cluster_status_.room);
}

void Executor::close() {
  CUBAKE_ASSERT(is_idle());
  workers_.finish();
  mailbox_.deliver();
  estimator_.save();
}

void Executor::abandon_tasks() {
  workers_.finish();
  for (auto& [id, entry] : tasks_.entries) entry.attempt.reset();
  tasks_ = {};
  mailbox_.clear();
}

bool Executor::is_saturated() const {
  return tasks_.started.size() >= scheduler_.slots() &&
         tasks_.entries.size() > tasks_.started.size();
}

bool Executor::has_remote_steps() const {
  return std::ranges::any_of(
      tasks_.started, [this](TaskId id) { return tasks_.entries.at(id).record.is_remote(); });
}

Progress Executor::progress(const Journal& journal) const {
  Progress progress{.now = journal.now(),
                    .steps_done = journal.tasks_done,
                    .steps_total = journal.tasks_submitted,
                    .memory = is_idle() ? 0 : memory_.last_reading().used,
                    .budget = memory_.last_reading().budget,
                    .time_left = scheduler_.time_left(monotonic_now()),
                    .doubt = scheduler_.doubt(monotonic_now())};
  for (const TaskId id : tasks_.started) {
    const TaskRecord& record = tasks_.entries.at(id).record;
    const std::optional<std::uint32_t> index = record.index();
    const bool works = !record.is_suspended() || record.is_remote();
    if (&record.journal() == &journal && index && works) progress.running.push_back(*index);
  }
  progress.idle_slots = scheduler_.idle_slots();
  progress.why_idle = why_idle();
  return progress;
}

std::string_view Executor::why_idle() const {
  if (scheduler_.short_of_memory()) return "short of memory";
  const bool has_suspended = tasks_.started.size() + scheduler_.idle_slots() > scheduler_.slots();
  if (has_suspended && memory_.is_any_shortcut_preparing()) return "waiting for shared headers";
  const bool has_more = has_suspended || tasks_.entries.size() > tasks_.started.size();
  return has_more ? "waiting for earlier steps" : "nothing else to do yet";
}

}  // namespace cubake
