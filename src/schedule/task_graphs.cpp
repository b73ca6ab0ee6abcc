#include "schedule/task_graphs.h"

#include <algorithm>

#include "support/assert.h"
#include "support/error.h"

namespace cubake::scheduling {
namespace {

Seconds tail_of(const Task& task, const std::vector<Task>& tasks) {
  Seconds tail = 0;
  for (const std::uint32_t next : task.followers) {
    const Task& follower = tasks[next];
    if (follower.phase == Phase::kOver) continue;
    tail = std::max(tail, follower.path());
  }
  return tail;
}

}  // namespace

Estimate within_reason(Estimate estimate) {
  constexpr Seconds kLongest = 1e7;
  constexpr Bytes kLargest = Bytes{1} << 44;
  estimate.duration = estimate.duration > 0 ? std::min(estimate.duration, kLongest) : 0;
  estimate.memory = std::min(estimate.memory, kLargest);
  return estimate;
}

std::vector<TaskId> TaskGraphs::add(const std::vector<TaskSpec>& specs, Urgency urgency) {
  if (specs.empty()) return {};
  const auto count = static_cast<std::uint32_t>(specs.size());
  Graph graph{.first = next_id_, .alive = count, .tasks = std::vector<Task>(count)};
  std::vector<TaskId> ids;
  for (std::uint32_t index = 0; index < count; ++index) {
    Task& task = graph.tasks[index];
    task.estimate = within_reason(specs[index].estimate);
    task.urgency = urgency;
    task.stoppable = specs[index].stoppable;
    for (const size_t earlier : specs[index].after) {
      if (earlier >= index) throw Error("a step waits for one that is not before it");
      graph.tasks[earlier].followers.push_back(index);
      ++task.blockers;
    }
    ids.push_back(TaskId{next_id_ + index});
  }
  next_id_ += count;
  Seconds path = 0;
  for (size_t index = count; index-- > 0;) {
    Task& task = graph.tasks[index];
    task.tail = tail_of(task, graph.tasks);
    path = std::max(path, task.path());
  }
  if (urgency == Urgency::kSpeculative) graph.slack = next_slack(path);
  for (size_t index = 0; index < count; ++index) enter(graph, index);
  graphs_.emplace(next_id_ - 1, std::move(graph));
  return ids;
}

const Task* TaskGraphs::find(TaskId id) const {
  const auto number = static_cast<std::uint32_t>(id);
  const auto found = graphs_.lower_bound(number);
  if (found == graphs_.end() || number < found->second.first) return nullptr;
  const Task& task = found->second.tasks[number - found->second.first];
  return task.phase == Phase::kOver ? nullptr : &task;
}

void TaskGraphs::update(TaskId id, const Task& changed) {
  const auto found = graphs_.lower_bound(static_cast<std::uint32_t>(id));
  CUBAKE_ASSERT(find(id) != nullptr);
  Graph& graph = found->second;
  const size_t index = static_cast<std::uint32_t>(id) - graph.first;
  const bool retimed = graph.tasks[index].estimate.duration != changed.estimate.duration;
  leave(graph, index);
  graph.tasks[index] = changed;
  enter(graph, index);

  if (retimed) measure_tails(graph, index);
  if (changed.phase == Phase::kRunning && !graph.begun) begin(graph);
  if (changed.phase == Phase::kOver) finish(graph, index);
  if (graph.alive > 0) return;
  CUBAKE_ASSERT(!graph.begun || open_commands_ > 0);
  if (graph.begun) --open_commands_;
  graphs_.erase(found);
  if (!graphs_.empty()) return;
  CUBAKE_ASSERT(ready_.empty() && open_commands_ == 0);
  backlog_ = {};  // Rounding errors end here.
}

void TaskGraphs::account(const Graph& graph, size_t index, bool entering) {
  const Task& task = graph.tasks[index];
  if (task.phase != Phase::kWaiting) return;
  const bool requested = task.urgency == Urgency::kRequested;
  const Seconds work = entering ? task.estimate.duration : -task.estimate.duration;
  backlog_.work += work;
  backlog_.requested_work += requested ? work : 0;
  backlog_.doubtful_work += work * task.estimate.doubt;
  backlog_.byte_seconds += work * static_cast<double>(task.estimate.memory);
  if (task.blockers > 0) return;

  const Rank rank = requested ? Rank::kRequested : Rank::kSpeculative;
  const Ready entry{TaskId{graph.first + static_cast<std::uint32_t>(index)},
                    task.resuming ? Rank::kResuming : rank,
                    !graph.begun,
                    size_class_of(task.need()),
                    task.path() + task.estimate.lead - (requested ? 0 : graph.slack),
                    graph.turn};
  entering ? ready_.insert(entry) : ready_.erase(entry);
}

// The build links its extensions one by one, in the order in which they were announced. If all
// compiles ended together, all links would follow on one core, so a later command counts as a
// little shorter than it is.
Seconds TaskGraphs::next_slack(Seconds path) {
  constexpr double kHandOverShare = 0.003;
  constexpr double kMostSlackShare = 0.3;
  const Seconds slack = std::min(announced_slack_, kMostSlackShare * path);
  announced_slack_ += kHandOverShare * path;
  return slack;
}

void TaskGraphs::begin(Graph& graph) {
  for (size_t index = 0; index < graph.tasks.size(); ++index) leave(graph, index);
  graph.begun = true;
  graph.turn = next_turn_++;
  ++open_commands_;
  for (size_t index = 0; index < graph.tasks.size(); ++index) enter(graph, index);
}

void TaskGraphs::measure_tails(Graph& graph, size_t end) {
  for (size_t index = end; index-- > 0;) {
    const Seconds tail = tail_of(graph.tasks[index], graph.tasks);
    if (tail == graph.tasks[index].tail) continue;
    leave(graph, index);
    graph.tasks[index].tail = tail;
    enter(graph, index);
  }
}

void TaskGraphs::finish(Graph& graph, size_t index) {
  --graph.alive;
  for (const std::uint32_t next : graph.tasks[index].followers) {
    CUBAKE_ASSERT(graph.tasks[next].blockers > 0);
    leave(graph, next);
    --graph.tasks[next].blockers;
    enter(graph, next);
  }
}

}  // namespace cubake::scheduling
