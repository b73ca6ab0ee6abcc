#include "schedule/scheduler.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "schedule/remote_queue.h"
#include "schedule/running_tasks.h"
#include "schedule/task_graphs.h"
#include "support/assert.h"

namespace cubake {

using scheduling::kAllMemory;
using scheduling::Phase;
using scheduling::Rank;
using scheduling::Ready;
using scheduling::Running;
using scheduling::Task;

struct Scheduler::State {
  // While every path is short compared with the work left for each slot, the order cannot change
  // when the build ends. A path is critical from a quarter of that on, which leaves room for bad
  // estimates.
  static constexpr double kCriticalShare = 0.25;
  // The build tool asks for more only when its earlier requests are done. So requested work may
  // delay a critical speculative path by this share of the path's length.
  static constexpr double kTolerableDelay = 0.1;
  static constexpr size_t kOpenCommandsPerSlot = 3;
  // A stop is one setback and a kill is two. With this many, a task runs alone.
  static constexpr std::uint8_t kSetbacksUntilAlone = 3;

  static constexpr unsigned kCoresFedBySlot = 32;
  // Each task that waits for the cluster has a thread, so their number needs a limit.
  static constexpr double kMostRoundsQueued = 4;

  unsigned slots = 1;
  scheduling::TaskGraphs graphs;
  scheduling::RunningTasks running;
  scheduling::RemoteQueue remote;
  std::vector<std::pair<Seconds, TaskId>> parked;  ///< With its patience, the least first.
  std::set<TaskId> suspended;  ///< Those that have not been offered to the cluster.
  Seconds now = 0;
  std::optional<Seconds> idle_since;
  bool short_of_memory = false;

  template <typename Edit>
  void change(TaskId id, Edit edit) {
    const Task* found = graphs.find(id);
    if (found == nullptr) return;
    Task task = *found;
    edit(task);
    graphs.update(id, task);
  }

  unsigned all_cores() const { return slots + remote.room().cores; }

  // A task needs a slot here before it can leave. If long ones held them all, the cluster would
  // stand idle behind them.
  bool may_keep_another() const {
    const unsigned for_feeding = (remote.room().cores + kCoresFedBySlot * 3 / 4) / kCoresFedBySlot;
    return std::ranges::count_if(running.all(), &Running::could_leave) + for_feeding < slots;
  }

  Seconds work_left(Seconds at) const {
    Seconds work = graphs.backlog().work + remote.work_left(at);
    for (const Running& task : running.all()) work += task.time_left(at);
    for (const TaskId id : suspended) work += graphs.find(id)->unspent();
    return std::max(0.0, work);
  }

  TaskId most_urgent(const Ready& first_in_turn) const {
    const Ready& longest = graphs.ready().longest();
    const bool critical = longest.path * all_cores() >= kCriticalShare * work_left(now);
    const bool yields = longest.rank == Rank::kSpeculative &&
                        first_in_turn.rank == Rank::kRequested &&
                        graphs.backlog().requested_work <= kTolerableDelay * longest.path * slots;
    const bool overtakes = critical && !yields && first_in_turn.rank != Rank::kResuming;
    return overtakes ? longest.id : first_in_turn.id;
  }

  // A smaller task may overtake one that is waiting for memory, but only if that causes no delay.
  std::optional<TaskId> backfill(const std::vector<Ready>& candidates, Bytes blocked_need) const {
    const scheduling::Reservation reservation = running.reserve(blocked_need, now);
    const bool may_open = graphs.open_commands() < kOpenCommandsPerSlot * slots;
    for (const Ready& candidate : candidates) {
      const Task& task = *graphs.find(candidate.id);
      if (candidate.opens_command && !task.followers.empty() && !may_open) continue;
      const bool harmless =
          task.estimate.duration < reservation.wait || task.need() < reservation.spare;
      if (harmless && running.fits(task.need())) return candidate.id;
    }
    return std::nullopt;
  }

  std::optional<TaskId> choose_next() const {
    const std::vector<Ready> leaders = graphs.ready().leaders();
    const TaskId wanted = most_urgent(leaders.front());
    const Bytes need = graphs.find(wanted)->need();
    if (running.all().empty() || running.fits(need)) return wanted;
    return backfill(leaders, need);
  }

  bool has_idle_slot() const { return running.all().size() < slots && graphs.ready().empty(); }

  void end_suspension(TaskId id) {
    suspended.erase(id);
    std::erase_if(parked, [id](const auto& entry) { return entry.second == id; });
  }

  void start_parked(std::vector<TaskId>& admitted) {
    const Seconds since = idle_since.value_or(now);
    while (has_idle_slot() && !parked.empty()) {
      const auto [patience, id] = parked.front();
      if (now < since + patience || !running.fits(graphs.find(id)->need())) break;
      end_suspension(id);
      start(id);
      admitted.push_back(id);
    }
    idle_since = has_idle_slot() ? std::optional(since) : std::nullopt;
  }

  void start(TaskId id) {
    change(id, [&](Task& task) {
      CUBAKE_ASSERT(task.phase != Phase::kRunning && task.blockers == 0);
      CUBAKE_ASSERT(running.find(id) == nullptr && running.all().size() < slots);
      task.phase = Phase::kRunning;
      task.resuming = false;
      running.add({id, now - task.spent, {task.estimate.duration, task.need()}, task.stoppable});
    });
  }
};

Scheduler::Scheduler(Budget budget) : state_(std::make_unique<State>()) { set_budget(budget); }
Scheduler::~Scheduler() = default;

void Scheduler::set_budget(Budget budget) {
  state_->slots = std::max(1U, budget.slots);
  state_->running.set_budget(std::min(budget.memory, kAllMemory / 2));
}

unsigned Scheduler::slots() const { return state_->slots; }

void Scheduler::limit_slots(size_t most) {
  state_->slots = std::clamp<size_t>(most, 1, state_->slots);
}

std::vector<TaskId> Scheduler::add(const std::vector<TaskSpec>& tasks, Urgency urgency) {
  return state_->graphs.add(tasks, urgency);
}

void Scheduler::promote(TaskId task) {
  state_->change(task, [](Task& promoted) { promoted.urgency = Urgency::kRequested; });
}

void Scheduler::hasten(TaskId task) {
  state_->change(task, [](Task& hastened) { hastened.resuming = true; });
}

void Scheduler::revise(TaskId task, Estimate estimate) {
  state_->change(task, [&](Task& revised) {
    revised.estimate = scheduling::within_reason(estimate);
    if (revised.phase != Phase::kRunning) return;
    Running* running = state_->running.find(task);
    CUBAKE_ASSERT(running != nullptr);
    running->estimate = {revised.estimate.duration, revised.need()};
  });
}

std::vector<TaskId> Scheduler::admit(Seconds now) {
  State& state = *state_;
  state.now = now;
  state.short_of_memory = false;
  std::vector<TaskId> admitted;
  while (state.running.all().size() < state.slots && !state.graphs.ready().empty()) {
    const std::optional<TaskId> next = state.choose_next();
    if (!next) {
      state.short_of_memory = true;
      break;
    }
    state.start(*next);
    admitted.push_back(*next);
  }
  while (state.has_idle_slot() && state.may_keep_another()) {
    const std::optional<TaskId> back = state.remote.first();
    if (!back || !state.running.fits(state.graphs.find(*back)->need())) break;
    state.remote.erase(*back);
    state.start(*back);
    state.running.find(*back)->could_leave = true;
    admitted.push_back(*back);
  }
  state.start_parked(admitted);
  // The build can only finish if something runs whenever something is ready.
  CUBAKE_ASSERT(!state.running.all().empty() || state.graphs.ready().empty());
  return admitted;
}

void Scheduler::set_cluster(ClusterCapacity room) {
  state_->remote.set_room(room);
  for (const TaskId task : state_->remote.stranded()) resume(task);
}

bool Scheduler::offer(TaskId task) {
  State& state = *state_;
  Running* running = state.running.find(task);
  if (running == nullptr || running->stopping) return false;
  const Estimate estimate = running->estimate;
  if (!state.remote.suits(estimate)) return false;
  // It ends soonest here if nothing else wants its slot, or if it would wait longer than it runs.
  const double rounds = state.remote.wait() / estimate.duration;
  const bool is_sooner_here = state.graphs.ready().empty() || rounds >= 1;
  if ((is_sooner_here && state.may_keep_another()) || rounds >= State::kMostRoundsQueued) {
    running->could_leave = true;
    return false;
  }
  state.remote.add(task, estimate, estimate.duration + state.graphs.find(task)->tail);
  suspend(task);
  state.suspended.erase(task);
  return true;
}

std::vector<RemoteStart> Scheduler::send(Seconds now) { return state_->remote.send(now); }

void Scheduler::observe(TaskId task, Bytes memory) {
  if (Running* running = state_->running.find(task)) running->observe(memory);
}

std::optional<TaskId> Scheduler::choose_victim() {
  return state_->running.choose_victim(state_->now);
}

Seconds Scheduler::sampling_interval() const { return state_->running.near_budget() ? 0.01 : 0.05; }

bool Scheduler::requeue(TaskId task) {
  const Task* found = state_->graphs.find(task);
  if (found == nullptr) return false;
  const Running* running = state_->running.find(task);
  const bool stopped = running != nullptr && running->stopping;
  if (found->room == kAllMemory && !stopped) return false;

  const Bytes had = std::max(found->need(), running != nullptr ? running->peak : 0);
  state_->running.erase(task);
  state_->remote.erase(task);
  state_->end_suspension(task);
  state_->change(task, [&](Task& again) {
    again.phase = Phase::kWaiting;
    again.resuming = false;
    again.spent = 0;
    again.setbacks += stopped ? 1 : 2;
    // A task that cubake stopped was seldom the cause, so it gets less extra memory than one that
    // the kernel killed.
    const Bytes more = stopped ? had + had / 4 : 2 * had;
    again.room = again.setbacks >= State::kSetbacksUntilAlone ? kAllMemory : more;
  });
  return true;
}

void Scheduler::suspend(TaskId task) {
  const Running* running = state_->running.find(task);
  if (running == nullptr || running->stopping) return;
  const Seconds spent = state_->now - running->started;
  state_->running.erase(task);
  state_->suspended.insert(task);
  state_->change(task, [&](Task& suspended) {
    suspended.phase = Phase::kSuspended;
    suspended.spent = spent;
  });
}

void Scheduler::park(TaskId task, Seconds patience) {
  const Task* found = state_->graphs.find(task);
  if (found == nullptr || found->phase != Phase::kSuspended) return;
  const std::pair entry{patience, task};
  state_->parked.insert(std::ranges::upper_bound(state_->parked, entry), entry);
}

void Scheduler::resume(TaskId task) {
  state_->remote.erase(task);
  state_->end_suspension(task);
  state_->change(task, [](Task& resumed) {
    if (resumed.phase != Phase::kSuspended) return;
    resumed.phase = Phase::kWaiting;
    resumed.resuming = true;
  });
}

void Scheduler::remove(TaskId task) {
  state_->remote.erase(task);
  state_->end_suspension(task);
  state_->running.erase(task);
  state_->change(task, [](Task& removed) { removed.phase = Phase::kOver; });
}

size_t Scheduler::idle_slots() const {
  return state_->slots - std::min<size_t>(state_->slots, state_->running.all().size());
}

bool Scheduler::short_of_memory() const { return state_->short_of_memory; }

double Scheduler::doubt(Seconds now) const {
  Seconds doubtful = state_->graphs.backlog().doubtful_work;
  for (const Running& running : state_->running.all()) {
    const Estimate& estimate = state_->graphs.find(running.id)->estimate;
    doubtful += estimate.doubt * running.time_left(now);
  }
  for (const TaskId id : state_->suspended) {
    const Task& task = *state_->graphs.find(id);
    doubtful += task.estimate.doubt * task.unspent();
  }
  return std::max(0.0, doubtful) / std::max(1e-3, state_->work_left(now));
}

Seconds Scheduler::time_left(Seconds now) const {
  const State& state = *state_;
  Seconds path = state.remote.longest_path(now);
  if (!state.graphs.ready().empty())
    path = std::max(path, state.graphs.find(state.graphs.ready().longest().id)->path());
  double byte_seconds = state.graphs.backlog().byte_seconds;
  for (const Running& running : state.running.all()) {
    const Task& task = *state.graphs.find(running.id);
    path = std::max(path, running.time_left(now) + task.tail);
    byte_seconds += running.time_left(now) * static_cast<double>(task.estimate.memory);
  }
  for (const TaskId id : state.suspended) {
    const Task& task = *state.graphs.find(id);
    path = std::max(path, task.unspent() + task.tail);
  }
  const Seconds work = state.work_left(now);
  const auto ceiling =
      static_cast<double>(std::max<Bytes>(1, state.running.ceiling() + state.remote.room().memory));
  // If no core idles while a step is ready, the build ends between `earliest` and `latest`. Real
  // builds end near `earliest`.
  constexpr double kShareOfSpan = 0.2;
  const Seconds earliest = std::max(path, work / state.all_cores());
  const Seconds latest = path + std::max(0.0, work - path) / state.all_cores();
  return std::max(std::lerp(earliest, latest, kShareOfSpan),
                  std::min(work, byte_seconds / ceiling));
}

}  // namespace cubake
