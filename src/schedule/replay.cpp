#include "schedule/replay.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <set>

#include "schedule/build_order.h"
#include "schedule/simulation.h"
#include "schedule/task_graphs.h"

namespace cubake {
namespace {

using scheduling::Arrival;
using scheduling::BuildOrder;

// Records come from files, so nothing in them is trusted.
std::vector<ReplayCommand> made_sound(std::vector<ReplayCommand> commands) {
  for (ReplayCommand& command : commands) {
    if (!(command.requested >= 0)) command.steps.clear();
    for (Seconds* time : {&command.arrived, &command.requested, &command.ended}) {
      *time = *time >= 0 ? std::min(*time, 1e9) : -1;
    }
    if (command.arrived < 0) command.arrived = command.requested;
    for (size_t index = 0; index < command.steps.size(); ++index) {
      ReplayStep& step = command.steps[index];
      const Estimate sound = scheduling::within_reason({step.duration, step.memory});
      step.duration = sound.duration;
      step.memory = sound.memory;
      std::erase_if(step.after, [index](size_t earlier) { return earlier >= index; });
    }
  }
  return commands;
}

Seconds work_of(const ReplayCommand& command) {
  Seconds work = 0;
  for (const ReplayStep& step : command.steps) work += step.duration;
  return work;
}

// Running commands share the cores evenly, so one count of the CPU time that each has had serves
// them all.
Seconds plain_makespan(const std::vector<ReplayCommand>& commands, size_t cores) {
  BuildOrder order(commands, false);
  std::deque<size_t> queued;
  std::multimap<Seconds, size_t> running;  // By the count at which they end.
  Seconds now = 0;
  Seconds count = 0;
  while (!running.empty() || std::isfinite(order.next_time())) {
    const double slowdown = std::max(1.0, static_cast<double>(running.size()) / cores);
    const Seconds next_end =
        running.empty() ? INFINITY : now + (running.begin()->first - count) * slowdown;
    if (order.next_time() < next_end) {
      const Arrival arrival = order.take_next();
      count += (arrival.time - now) / slowdown;
      now = arrival.time;
      queued.push_back(arrival.command);
    } else {
      const auto ended = running.extract(running.begin());
      count = ended.key();
      now = next_end;
      order.deliver(ended.mapped(), now);
    }
    for (; !queued.empty() && running.size() < cores + 2; queued.pop_front()) {
      running.emplace(count + work_of(commands[queued.front()]), queued.front());
    }
  }
  return now;
}

struct Chain {
  Seconds length = 0;
  std::vector<size_t> steps;  ///< The last one first.
};

Chain longest_chain(const ReplayCommand& command) {
  std::vector<Seconds> ends;
  const auto ends_sooner = [&](size_t a, size_t b) { return ends[a] < ends[b]; };
  const auto last_awaited = [&](const ReplayStep& step) {
    return *std::max_element(step.after.begin(), step.after.end(), ends_sooner);
  };
  for (const ReplayStep& step : command.steps) {
    ends.push_back((step.after.empty() ? 0 : ends[last_awaited(step)]) + step.duration);
  }
  if (ends.empty()) return {};
  const size_t last = std::max_element(ends.begin(), ends.end()) - ends.begin();
  Chain chain{ends[last], {last}};
  while (!command.steps[chain.steps.back()].after.empty()) {
    chain.steps.push_back(last_awaited(command.steps[chain.steps.back()]));
  }
  return chain;
}

// Runs the build on endless cores, and then walks back from its end.
void find_critical_path(const std::vector<ReplayCommand>& commands, ReplayResult& result) {
  struct Timing {
    std::optional<Arrival> first;
    Arrival request;
    Chain chain;
    Seconds built() const { return first->time + chain.length; }
  };
  BuildOrder order(commands, true);
  std::vector<Timing> timings(commands.size());
  std::set<std::pair<Seconds, size_t>> deliveries;
  std::optional<size_t> last;
  while (!deliveries.empty() || std::isfinite(order.next_time())) {
    if (!deliveries.empty() && deliveries.begin()->first <= order.next_time()) {
      std::tie(result.critical_path, last) = deliveries.extract(deliveries.begin()).value();
      order.deliver(*last, result.critical_path);
      continue;
    }
    const Arrival arrival = order.take_next();
    Timing& timing = timings[arrival.command];
    if (!timing.first) timing = {arrival, {}, longest_chain(commands[arrival.command])};
    if (arrival.urgency == Urgency::kSpeculative) continue;
    timing.request = arrival;
    deliveries.emplace(std::max(arrival.time, timing.built()), arrival.command);
  }

  while (last) {
    const Timing& timing = timings[*last];
    const bool was_awaited = timing.built() >= timing.request.time;
    if (was_awaited) {
      for (const size_t step : timing.chain.steps) result.critical_steps.push_back({*last, step});
    }
    last = was_awaited ? timing.first->cause : timing.request.cause;
  }
  std::reverse(result.critical_steps.begin(), result.critical_steps.end());
}

}  // namespace

ReplayResult replay(const std::vector<ReplayCommand>& commands, Budget machine,
                    ClusterCapacity cluster) {
  const std::vector<ReplayCommand> sound = made_sound(commands);
  const unsigned cores = std::max(1U, machine.slots);
  const scheduling::Simulated simulated = scheduling::simulate(sound, machine, cluster);
  ReplayResult result{simulated.makespan, simulated.peak_memory, plain_makespan(sound, cores)};
  Seconds own_work = 0;
  for (const ReplayCommand& command : sound) {
    result.work += work_of(command);
    for (const ReplayStep& step : command.steps) own_work += step.may_leave ? 0 : step.duration;
  }
  find_critical_path(sound, result);
  result.lower_bound =
      std::max({result.critical_path, result.work / (cores + cluster.cores), own_work / cores});
  return result;
}

}  // namespace cubake
