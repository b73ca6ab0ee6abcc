#pragma once
// Every task that is not over, with what it waits for. Keeps the ready queue and the sums of
// waiting work in step with the tasks.

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "schedule/ready_queue.h"
#include "schedule/scheduler.h"

namespace cubake::scheduling {

/// More than any budget: a task that needs this runs alone.
constexpr Bytes kAllMemory = Bytes{1} << 52;

enum class Phase : std::uint8_t {
  kWaiting,  ///< For other tasks, or, with no blockers, for a slot.
  kRunning,
  kSuspended,
  kOver,
};

struct Task {
  Estimate estimate;
  Bytes room = 0;     ///< The least memory that it is given, after a stop or a kill.
  Seconds spent = 0;  ///< In a slot, before it was last suspended.
  Seconds tail = 0;   ///< The longest chain that waits for it.
  std::vector<std::uint32_t> followers;
  std::uint32_t blockers = 0;
  Phase phase = Phase::kWaiting;
  Urgency urgency = Urgency::kRequested;
  std::uint8_t setbacks = 0;
  bool resuming = false;
  bool stoppable = true;

  Seconds path() const { return estimate.duration + tail; }
  Seconds unspent() const { return std::max(0.0, estimate.duration - spent); }
  Bytes need() const { return std::max(estimate.memory, room); }
};

/// Sums over the tasks that wait.
struct Backlog {
  Seconds work = 0;
  Seconds requested_work = 0;
  Seconds doubtful_work = 0;
  double byte_seconds = 0;
};

class TaskGraphs {
 public:
  std::vector<TaskId> add(const std::vector<TaskSpec>& specs, Urgency urgency);
  /// Null if the task is over.
  const Task* find(TaskId id) const;
  /// Stores a changed copy of a task that is not over. Takes time in proportion to the size of its
  /// command if that changes other tasks' paths or begins the command.
  void update(TaskId id, const Task& changed);

  const ReadyQueue& ready() const { return ready_; }
  const Backlog& backlog() const { return backlog_; }
  /// Commands that are begun and not over; their intermediate files take scratch space.
  size_t open_commands() const { return open_commands_; }

 private:
  struct Graph {
    std::uint32_t first = 0;
    std::uint32_t alive = 0;
    bool begun = false;
    std::uint32_t turn = 0;
    Seconds slack = 0;
    std::vector<Task> tasks;
  };

  void enter(const Graph& graph, size_t index) { account(graph, index, true); }
  void leave(const Graph& graph, size_t index) { account(graph, index, false); }
  void account(const Graph& graph, size_t index, bool entering);
  Seconds next_slack(Seconds path);
  void begin(Graph& graph);
  void measure_tails(Graph& graph, size_t end);
  void finish(Graph& graph, size_t index);

  std::map<std::uint32_t, Graph> graphs_;  // By the id of the last task.
  std::uint32_t next_id_ = 0;
  std::uint32_t next_turn_ = 0;
  ReadyQueue ready_;
  Backlog backlog_;
  size_t open_commands_ = 0;
  Seconds announced_slack_ = 0;
};

/// Keeps sums finite and free of overflow, whatever was measured or read from a file.
Estimate within_reason(Estimate estimate);

}  // namespace cubake::scheduling
