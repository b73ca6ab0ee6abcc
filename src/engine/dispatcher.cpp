#include "engine/dispatcher.h"

#include <fmt/format.h>

#include <cmath>

#include "report/tally.h"
#include "support/files.h"
#include "system/processes.h"
#include "system/scratch.h"

namespace cubake {
namespace {

// Ends the retries of a step that is short of something other than memory.
constexpr unsigned kMaxTries = 12;

}  // namespace

Dispatcher::Dispatcher(const EngineSetup& setup, Journal& journal, Mailbox& mailbox,
                       SharedPrefixes& shared)
    : setup_(setup),
      journal_(journal),
      mailbox_(mailbox),
      shared_(shared),
      history_(join_path(setup.settings.cache_dir, "history")),
      budget_{setup.capacity.slots},
      scheduler_(budget_),
      scratch_in_memory_(is_in_memory(setup.folder)) {}

std::vector<TaskId> Dispatcher::submit(std::uint32_t command, std::vector<Task> tasks,
                                       Urgency urgency) {
  if (is_idle()) watch_memory();
  std::vector<TaskSpec> specs;
  specs.reserve(tasks.size());
  for (const Task& task : tasks) {
    specs.push_back({history_.estimate(task.name), task.after, task.run != nullptr});
  }
  std::vector<TaskId> ids = scheduler_.add(specs, urgency);
  for (size_t i = 0; i < tasks.size(); ++i) {
    for (const size_t earlier : tasks[i].after) entries_[ids[earlier]].dependents.push_back(ids[i]);
    entries_[ids[i]] = {.task = std::move(tasks[i]), .command = command};
  }
  return ids;
}

void Dispatcher::promote(TaskId id) {
  if (entries_.contains(id)) scheduler_.promote(id);
}

void Dispatcher::cancel(TaskId id) {
  const auto found = entries_.find(id);
  if (found == entries_.end() || std::exchange(found->second.cancelled, true)) return;
  Entry& entry = found->second;
  if (entry.attempt) return entry.attempt->stop();
  close_record(entry, StepEnd::kCancelled, {});
  mailbox_.post([this, id] { finish(id, TaskEnd::kCancelled, {}); });
}

void Dispatcher::end_loan(TaskId id, const Outcome& outcome) {
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.cancelled || !found->second.record) return;
  close_record(found->second, outcome.status.ok() ? StepEnd::kRan : StepEnd::kFailed, {outcome});
  finish(id, TaskEnd::kFinished, {outcome});
}

void Dispatcher::recall_slot(TaskId id) {
  const auto found = entries_.find(id);
  if (found != entries_.end() && found->second.borrower != 0) suspend(id);
}

void Dispatcher::suspend(TaskId id) {
  Entry& entry = entries_.at(id);
  if (entry.suspended_at) return;
  entry.suspended_at = journal_.now();
  scheduler_.suspend(id);
}

void Dispatcher::resume(TaskId id) {
  entries_.at(id).away = false;
  entries_.at(id).wants_slot_back = true;
  scheduler_.resume(id);
}

void Dispatcher::offer(TaskId id) {
  Entry& entry = entries_.at(id);
  cluster_was_wanted_ = true;
  if (entry.cancelled || !scheduler_.offer(id)) return entry.attempt->grant_slot();
  entry.suspended_at = journal_.now();
}

void Dispatcher::hear(const Cluster::Status& cluster) {
  if (cluster.warning != cluster_.warning) journal_.warn(cluster.warning);
  const bool has_joined = cluster.connected && !cluster_.connected;
  cluster_ = cluster;
  // Each remote core takes two threads here for steps, and one in the helper.
  const unsigned most_cores = setup_.machine.limits().processes.value_or(~0U) / 8;
  cluster_.room.cores = std::min(cluster.room.cores, most_cores);
  scheduler_.set_cluster(cluster_.room);
  if (!has_joined) return;
  if (cluster_.room.cores == 0) {
    return journal_.warn(
        "the cluster has no free core on another node; steps run here until it has");
  }
  journal_.display->say(fmt::format("the cluster lends {} and {}",
                                    counted(cluster_.room.cores, "core"),
                                    format_size(cluster_.room.memory)));
}

void Dispatcher::close() {
  history_.save();
  if (cluster_was_wanted_ && !cluster_.connected && cluster_.warning.empty()) {
    journal_.note("the cluster had not answered when the build ended; steps ran here");
  }
}

void Dispatcher::admit() {
  for (const Departure& departure : scheduler_.send(journal_.now())) {
    Entry& entry = entries_.at(departure.task);
    if (!entry.record || !entry.suspended_at) continue;
    journal_.record.steps[*entry.record].waited += journal_.now() - *entry.suspended_at;
    entry.suspended_at = journal_.now();
    entry.away = true;
    entry.attempt->send_away(departure.memory);
  }
  for (const TaskId id : scheduler_.admit(journal_.now())) {
    Entry& entry = entries_.at(id);
    entry.wants_slot_back = false;
    if (entry.cancelled) continue;  // Its end is in the mail.
    if (!entry.attempt) {
      start(id, entry);
    } else if (entry.suspended_at && entry.record) {
      StepRecord& step = journal_.record.steps[*entry.record];
      step.resumed = journal_.now();
      step.waited += step.resumed - *std::exchange(entry.suspended_at, {});
      entry.attempt->grant_slot();
    }
  }
}

void Dispatcher::start(TaskId id, Entry& entry) {
  std::vector<StepRecord>& steps = journal_.record.steps;
  entry.record = steps.size();
  steps.push_back({.command = entry.command,
                   .after = entry.after_records,
                   .tool = entry.task.name.tool,
                   .target = entry.task.name.target,
                   .started = journal_.now()});
  started_.insert(id);
  ++entry.tries;
  if (!entry.task.run) {
    entry.borrower = entry.task.on_lent(id);
    return;
  }
  const auto posting = [this](const Action& action) {
    return [this, action] { mailbox_.post(action); };
  };
  entry.attempt = std::make_unique<Attempt>(
      Attempt::Hooks{entry.task.run, posting([this, id] { suspend(id); }),
                     posting([this, id] { resume(id); }), posting([this, id] { offer(id); }),
                     posting([this, id] { end_attempt(id); })},
      setup_.groups);
}

void Dispatcher::end_attempt(TaskId id) {
  Entry& entry = entries_.at(id);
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

bool Dispatcher::retry(TaskId id, Entry& entry, StepResult& result, int error) {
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
    budget_.slots = std::max<size_t>(1, std::min<size_t>(budget_.slots, started_.size() - 1));
    scheduler_.set_budget(budget_);
  }
  close_record(entry, StepEnd::kRetried, result);
  started_.erase(id);
  return true;
}

void Dispatcher::close_record(Entry& entry, StepEnd end, const StepResult& result) {
  if (!entry.record) return;
  const std::uint32_t index = *std::exchange(entry.record, std::nullopt);
  StepRecord& step = journal_.record.steps[index];
  step.ended = journal_.now();
  if (std::exchange(entry.away, false)) entry.suspended_at.reset();
  if (entry.suspended_at) step.waited += step.ended - *std::exchange(entry.suspended_at, {});
  step.end = end;
  step.usage = result.outcome.usage;
  step.usage.peak_memory = std::max(step.usage.peak_memory, std::exchange(entry.peak, 0));
  step.shortcuts = result.shortcuts;
  step.note = result.note;
  step.node = result.node;
  step.travel = result.travel;
  if (end != StepEnd::kRan && end != StepEnd::kCached) return;

  for (const TaskId dependent : entry.dependents) {
    const auto found = entries_.find(dependent);
    if (found != entries_.end()) found->second.after_records.push_back(index);
  }
  if (end == StepEnd::kRan) {
    if (!result.was_copied) {
      history_.learn(entry.task.name, {busy_time(step) - step.travel, step.usage.peak_memory});
    }
    Bytes& peak = journal_.record.peak_memory;
    if (step.node.empty()) peak = std::max(peak, step.usage.peak_memory);
    if (++learned_ >= revise_at_) revise_estimates();
  }
}

void Dispatcher::finish(TaskId id, TaskEnd end, StepResult result) {
  const auto on_end = std::move(entries_.at(id).task.on_end);
  entries_.erase(id);
  started_.erase(id);
  scheduler_.remove(id);
  ++done_;
  on_end(end, std::move(result));
}

// After every step in a small build, and less often in a large one, so that the cost stays linear.
void Dispatcher::revise_estimates() {
  revise_at_ = learned_ + 1 + std::min(learned_ / 4, entries_.size() / 50);
  const Overruns overruns = find_overruns();
  for (const auto& [id, entry] : entries_) {
    Estimate estimate = history_.estimate(entry.task.name);
    const auto overrun = overruns.find({entry.command, entry.task.name.tool});
    if (overrun != overruns.end()) estimate.duration = std::max(estimate.duration, overrun->second);
    scheduler_.revise(id, estimate);
  }
}

// A step that outlasts its estimate says as much of its file's other targets.
Dispatcher::Overruns Dispatcher::find_overruns() const {
  constexpr Seconds kShortest = 5;
  constexpr double kLikelyTotal = 1.25;
  Overruns overruns;
  for (const TaskId id : started_) {
    const Entry& entry = entries_.at(id);
    if (!entry.record || entry.suspended_at) continue;
    const StepRecord& step = journal_.record.steps[*entry.record];
    const Seconds total = kLikelyTotal * (journal_.now() - step.started - step.waited);
    if (total < std::max(kShortest, history_.estimate(entry.task.name).duration)) continue;
    Seconds& longest = overruns[{entry.command, step.tool}];
    longest = std::max(longest, total);
  }
  return overruns;
}

Bytes Dispatcher::memory_outside_steps() {
  if (scratch_in_memory_ && journal_.now() > scratch_read_at_ + 0.5) {
    scratch_size_ = tree_size(setup_.folder);
    scratch_read_at_ = journal_.now();
  }
  Bytes total = scratch_size_;
  for (const pid_t group : shared_.resident_groups()) total += tree_memory(group);
  return total;
}

void Dispatcher::watch_time() {
  if (journal_.now() < next_time_check_) return;
  next_time_check_ = journal_.now() + 1 + static_cast<Seconds>(entries_.size()) / 1000;
  if (!find_overruns().empty()) revise_estimates();
  recall_idle_slots();
}

// Borrowers that hold every slot and do nothing may be waiting for a compile that has none, as
// through a lock or a pipe.
void Dispatcher::recall_idle_slots() {
  constexpr Seconds kLeastWork = 0.05;
  std::vector<TaskId> holders;
  bool all_idle = true;
  for (const TaskId id : started_) {
    Entry& entry = entries_.at(id);
    if (entry.suspended_at) continue;
    if (entry.borrower == 0) return;
    holders.push_back(id);
    const Seconds cpu = tree_cpu_time(entry.borrower);
    all_idle &= std::abs(cpu - std::exchange(entry.borrower_cpu, cpu)) < kLeastWork;
  }
  if (!all_idle || holders.empty()) return;
  bool is_wanted = false;
  for (const auto& [id, entry] : entries_) {
    if (!entry.task.may_be_awaited || (started_.contains(id) && !entry.wants_slot_back)) continue;
    scheduler_.hasten(id);
    is_wanted = true;
  }
  if (!is_wanted) return;
  if (!scheduler_.short_of_memory()) holders = {holders.front()};
  for (const TaskId id : holders) suspend(id);
}

void Dispatcher::watch_memory() {
  MemoryUse use{.outside = memory_outside_steps()};
  for (const TaskId id : started_) {
    Entry& entry = entries_.at(id);
    if (entry.attempt) entry.attempt->enforce_stop();
    const Bytes memory = entry.attempt ? entry.attempt->memory() : tree_memory(entry.borrower);
    entry.peak = std::max(entry.peak, memory);
    (entry.suspended_at ? use.outside : use.steps) += memory;
    if (!entry.suspended_at) scheduler_.observe(id, memory);
  }
  budget_.memory =
      memory_for_steps(setup_.settings, setup_.machine.limits(), setup_.machine.free_memory(), use);
  scheduler_.set_budget(budget_);
  memory_used_ = use.steps + use.outside;
  memory_outside_ = use.outside;
  journal_.sample_memory(memory_used_, budget_.memory + use.outside);

  if (scheduler_.short_of_memory()) shared_.release_memory();
  while (const auto victim = scheduler_.choose_victim()) {
    Entry& entry = entries_.at(*victim);
    entry.evicted = true;
    if (entry.attempt) entry.attempt->stop();
  }
}

bool Dispatcher::is_saturated() const {
  return started_.size() >= budget_.slots && entries_.size() > started_.size();
}

bool Dispatcher::has_steps_away() const {
  return std::ranges::any_of(started_, [this](TaskId id) { return entries_.at(id).away; });
}

Progress Dispatcher::progress() const {
  Progress progress{.now = journal_.now(),
                    .steps_done = done_,
                    .steps_total = done_ + entries_.size(),
                    .memory = is_idle() ? 0 : memory_used_,
                    .budget = budget_.memory + memory_outside_,
                    .time_left = scheduler_.time_left(journal_.now())};
  for (const TaskId id : started_) {
    const Entry& entry = entries_.at(id);
    if (entry.record && (!entry.suspended_at || entry.away))
      progress.running.push_back(*entry.record);
  }
  return progress;
}

}  // namespace cubake
