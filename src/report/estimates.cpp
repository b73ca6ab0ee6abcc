#include "report/estimates.h"

#include <fmt/format.h>

#include <set>

#include "plan/step.h"
#include "report/tally.h"
#include "schedule/replay.h"

namespace cubake {
namespace {

constexpr Bytes kEnoughMemory = Bytes{1} << 60;

struct Replayable {
  std::vector<ReplayCommand> commands;
  std::vector<std::vector<size_t>> recorded_steps;  // For each step of each command, its index.
  Seconds outside = 0;
};

// With more jobs than CPUs, a part of each step's time was only its wait for one.
Seconds time_with_own_core(const BuildRecord& record, const StepRecord& step) {
  const Seconds time = std::max(busy_time(step) - step.travel, 0.0);
  if (record.jobs <= record.cpus || !step.node.empty()) return time;
  return std::clamp(step.usage.cpu, time * record.cpus / record.jobs, time);
}

Replayable replayable_of(const BuildRecord& record) {
  Replayable build;
  Seconds first = record.wall;
  Seconds last = 0;
  for (const CommandRecord& command : record.commands) {
    build.commands.push_back({command.source, command.is_compile, command.group, command.arrived,
                              command.requested, command.ended});
    if (!was_requested(command)) continue;
    first = std::min(first, command.arrived);
    last = std::max(last, command.ended);
  }
  build.outside = std::max(record.wall - std::max(last - first, 0.0), 0.0);
  build.recorded_steps.resize(record.commands.size());

  // All attempts at a step are one step here, with the figures of the last.
  std::vector<size_t> places;
  for (const StepRecord& step : record.steps) {
    std::vector<size_t>& recorded = build.recorded_steps[step.command];
    const auto earlier = std::find_if(recorded.begin(), recorded.end(), [&](size_t index) {
      const StepRecord& other = record.steps[index];
      return other.end == StepEnd::kRetried && other.tool == step.tool &&
             other.target == step.target;
    });
    const auto place = static_cast<size_t>(earlier - recorded.begin());
    recorded.resize(std::max(recorded.size(), place + 1));
    recorded[place] = places.size();
    places.push_back(place);
  }
  for (size_t command = 0; command < build.commands.size(); ++command) {
    for (const size_t index : build.recorded_steps[command]) {
      const StepRecord& step = record.steps[index];
      ReplayStep replayed{step.tool, step.target, time_with_own_core(record, step),
                          step.usage.peak_memory};
      replayed.may_leave = is_heavy_tool(step.tool);
      for (const size_t earlier : step.after) {
        if (record.steps[earlier].command == command) replayed.after.push_back(places[earlier]);
      }
      build.commands[command].steps.push_back(std::move(replayed));
    }
  }
  return build;
}

Budget recorded_machine(const BuildRecord& record) {
  Bytes memory = 0;
  for (const MemorySample& sample : record.memory) memory = std::max(memory, sample.budget);
  return {std::max(std::min(record.jobs, record.cpus), 1U), memory > 0 ? memory : kEnoughMemory};
}

// The mean of the build's own remote steps, if it had any.
Seconds travel_time(const BuildRecord& record) {
  constexpr Seconds kAssumed = 1;
  Seconds total = 0;
  double steps = 0;
  for (const StepRecord& step : record.steps) {
    total += step.travel;
    steps += step.node.empty() ? 0 : 1;
  }
  return steps > 0 ? std::max(total / steps, 0.0) : kAssumed;
}

// "80" for both compute_80 and sm_80.
std::string_view gpu_of(std::string_view target) { return target.substr(target.find('_') + 1); }

// Nothing unless the build has several.
std::optional<std::string> newest_gpu(const BuildRecord& record) {
  std::set<std::pair<int, std::string_view>> gpus;
  for (const StepRecord& step : record.steps) {
    const std::string_view gpu = gpu_of(step.target);
    const auto number = parse_number<int>(gpu.substr(0, gpu.find_first_not_of("0123456789")));
    if (number) gpus.emplace(*number, gpu);
  }
  if (gpus.size() < 2) return std::nullopt;
  return std::string(gpus.rbegin()->second);
}

// A file that is not built for `gpu` at all keeps what it has.
std::vector<ReplayCommand> narrowed_to(std::vector<ReplayCommand> commands, std::string_view gpu) {
  const auto is_wanted = [&](const ReplayStep& step) { return gpu_of(step.target) == gpu; };
  for (ReplayCommand& command : commands) {
    if (std::none_of(command.steps.begin(), command.steps.end(), is_wanted)) continue;
    for (ReplayStep& step : command.steps) {
      if (step.target.empty() || is_wanted(step)) continue;
      step.duration = 0;
      step.memory = 0;
    }
  }
  return commands;
}

}  // namespace

CriticalPath critical_path(const BuildRecord& record) {
  const Replayable build = replayable_of(record);
  const ReplayResult result = replay(build.commands, recorded_machine(record));
  CriticalPath path{.time = result.critical_path};
  for (const StepIndex& index : result.critical_steps) {
    path.steps.push_back(build.recorded_steps[index.command][index.step]);
  }
  return path;
}

std::vector<Saving> estimate_savings(const BuildRecord& record) {
  if (tally_of(record).steps_run == 0) return {};
  const Replayable build = replayable_of(record);
  const Budget machine = recorded_machine(record);
  // One replay is compared with another, so that what the replay itself gets wrong cancels out.
  const Seconds as_recorded = replay(build.commands, machine).makespan;
  std::vector<Saving> savings;
  const auto add = [&](std::string change, const ReplayResult& result) {
    const Seconds most = std::max(record.wall - build.outside - result.lower_bound, 0.0);
    const Seconds saved = std::clamp(as_recorded - result.makespan, 0.0, most);
    savings.push_back({std::move(change), record.wall - saved, saved});
  };
  const auto times = [&](unsigned factor) { return std::min(machine.slots, 8192U) * factor; };
  add(counted(times(2), "core"), replay(build.commands, {times(2), machine.memory}));
  add(counted(times(8), "core"), replay(build.commands, {times(8), machine.memory}));
  if (machine.memory < kEnoughMemory) {
    add("twice the memory", replay(build.commands, {machine.slots, 2 * machine.memory}));
    const ReplayResult both = replay(build.commands, {times(8), kEnoughMemory});
    if (both.peak_memory > machine.memory) {
      add(fmt::format("{} cores and {}", times(8), format_size(both.peak_memory)), both);
    }
  }
  if (const auto gpu = newest_gpu(record)) {
    add(fmt::format("one target (--arch {})", *gpu),
        replay(narrowed_to(build.commands, *gpu), machine));
  }
  return savings;
}

Projection project_build(const BuildRecord& record, unsigned cores, std::optional<Bytes> memory,
                         unsigned nodes) {
  const Replayable build = replayable_of(record);
  const Budget node{cores, memory.value_or(kEnoughMemory)};
  const Bytes each = std::min(node.memory, kEnoughMemory / nodes);
  const ClusterCapacity cluster{(nodes - 1) * cores, (nodes - 1) * each, each, travel_time(record)};
  const ReplayResult result = replay(build.commands, node, cluster);
  return {.nodes = nodes,
          .cores = cores,
          .memory = memory,
          .wall = build.outside + result.makespan,
          .lower_bound = build.outside + result.lower_bound,
          .plain_order = build.outside + result.plain,
          .outside = build.outside};
}

}  // namespace cubake
