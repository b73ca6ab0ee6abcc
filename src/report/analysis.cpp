#include "report/analysis.h"

#include <map>
#include <numeric>

#include "report/tally.h"

namespace cubake {
namespace {

std::vector<size_t> steps_by(const BuildRecord& record, Seconds (*time_of)(const StepRecord&)) {
  std::vector<size_t> order(record.steps.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return time_of(record.steps[a]) < time_of(record.steps[b]);
  });
  return order;
}

}  // namespace

std::vector<ToolTotal> totals_by_tool(const BuildRecord& record) {
  std::map<std::string_view, ToolTotal> by_name;
  for (const StepRecord& step : record.steps) {
    if (step.end == StepEnd::kCached) continue;
    ToolTotal& total = by_name[step.tool];
    total.tool = step.tool;
    ++total.steps;
    total.time += busy_time(step);
    total.cpu += step.usage.cpu;
    total.peak_memory = std::max(total.peak_memory, step.usage.peak_memory);
  }
  std::vector<ToolTotal> totals;
  totals.reserve(by_name.size());
  for (auto& entry : by_name) totals.push_back(std::move(entry.second));
  std::stable_sort(totals.begin(), totals.end(),
                   [](const ToolTotal& a, const ToolTotal& b) { return a.time > b.time; });
  return totals;
}

IdleTime idle_time(const BuildRecord& record) {
  if (record.steps.empty()) return {.before = record.wall};
  const std::vector<size_t> order =
      steps_by(record, [](const StepRecord& step) { return step.started; });
  IdleTime idle{.before = record.steps[order[0]].started};
  Seconds busy_until = idle.before;
  for (const size_t index : order) {
    idle.between += std::max(record.steps[index].started - busy_until, 0.0);
    busy_until = std::max(busy_until, record.steps[index].ended);
  }
  idle.after = std::max(record.wall - busy_until, 0.0);
  return idle;
}

std::vector<std::optional<size_t>> assign_lanes(const BuildRecord& record) {
  std::vector<std::optional<size_t>> lanes(record.steps.size());
  std::vector<Seconds> free_at;
  for (const size_t index : steps_by(record, lane_start)) {
    const StepRecord& step = record.steps[index];
    if (step.end == StepEnd::kCached) continue;
    auto lane = std::find_if(free_at.begin(), free_at.end(),
                             [&](Seconds time) { return time <= lane_start(step); });
    if (lane == free_at.end()) lane = free_at.emplace(lane);
    *lane = lane_end(step);
    lanes[index] = static_cast<size_t>(lane - free_at.begin());
  }
  return lanes;
}

}  // namespace cubake
