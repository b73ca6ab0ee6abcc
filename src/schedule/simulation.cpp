#include "schedule/simulation.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "schedule/build_order.h"

namespace cubake::scheduling {
namespace {

class Simulation {
 public:
  Simulation(const std::vector<ReplayCommand>& commands, Budget machine, ClusterCapacity cluster)
      : commands_(commands),
        order_(commands, true),
        scheduler_(machine),
        overhead_(cluster.overhead),
        progress_(commands.size()) {
    scheduler_.set_cluster(cluster);
  }

  Simulated run() {
    while (!ends_.empty() || std::isfinite(order_.next_time())) {
      now_ = std::min(order_.next_time(), ends_.empty() ? INFINITY : ends_.begin()->first);
      while (!ends_.empty() && ends_.begin()->first <= now_)
        finish(ends_.extract(ends_.begin()).mapped());
      while (order_.next_time() <= now_) arrive(order_.take_next());
      start_what_fits();
    }
    return {now_, peak_memory_};
  }

 private:
  struct Progress {
    std::vector<TaskId> tasks;
    size_t finished = 0;
    bool requested = false;
  };

  const ReplayStep& step_at(StepIndex at) const { return commands_[at.command].steps[at.step]; }

  void arrive(const Arrival& arrival) {
    Progress& progress = progress_[arrival.command];
    if (progress.tasks.empty()) {
      std::vector<TaskSpec> specs;
      for (const ReplayStep& step : commands_[arrival.command].steps) {
        specs.push_back({{step.duration, step.memory}, step.after});
      }
      progress.tasks = scheduler_.add(specs, arrival.urgency);
      for (size_t step = 0; step < specs.size(); ++step) {
        unfinished_[progress.tasks[step]] = {arrival.command, step};
      }
    }
    if (arrival.urgency == Urgency::kSpeculative) return;
    progress.requested = true;
    for (const TaskId task : progress.tasks) scheduler_.promote(task);
    deliver_if_done(arrival.command);
  }

  // A step is taken to reach its peak at once, so a wrong estimate costs no time here.
  void start_what_fits() {
    for (bool freed_slot = true; std::exchange(freed_slot, false);) {
      for (const RemoteStart& departure : scheduler_.send(now_)) {
        const TaskId task = departure.task;
        ends_.emplace(now_ + overhead_ + step_at(unfinished_[task]).duration, task);
      }
      for (const TaskId task : scheduler_.admit(now_)) freed_slot |= !start_here(task);
    }
    peak_memory_ = std::max(peak_memory_, memory_);
  }

  bool start_here(TaskId task) {
    const ReplayStep& step = step_at(unfinished_[task]);
    const bool is_taken_back = offered_.erase(task) > 0;
    if (step.may_leave && !is_taken_back && scheduler_.offer(task)) {
      offered_.insert(task);
      return false;
    }
    ends_.emplace(now_ + step.duration, task);
    scheduler_.observe(task, step.memory);
    scheduler_.observe(task, step.memory);  // It has stopped growing.
    memory_ += step.memory;
    return true;
  }

  void finish(TaskId task) {
    const StepIndex at = unfinished_.extract(task).mapped();
    scheduler_.remove(task);
    if (offered_.erase(task) == 0) memory_ -= step_at(at).memory;
    ++progress_[at.command].finished;
    deliver_if_done(at.command);
  }

  void deliver_if_done(size_t command) {
    const Progress& progress = progress_[command];
    if (progress.requested && progress.finished == progress.tasks.size())
      order_.deliver(command, now_);
  }

  const std::vector<ReplayCommand>& commands_;
  BuildOrder order_;
  Scheduler scheduler_;
  Seconds overhead_;
  std::set<TaskId> offered_;
  std::vector<Progress> progress_;
  std::map<TaskId, StepIndex> unfinished_;
  std::multimap<Seconds, TaskId> ends_;
  Seconds now_ = 0;
  Bytes memory_ = 0;
  Bytes peak_memory_ = 0;
};

}  // namespace

Simulated simulate(const std::vector<ReplayCommand>& commands, Budget machine,
                   ClusterCapacity cluster) {
  return Simulation(commands, machine, cluster).run();
}

}  // namespace cubake::scheduling
