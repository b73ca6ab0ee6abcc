#pragma once
// The tasks that run on a cluster, and those that wait for a place there.

#include <map>
#include <optional>
#include <vector>

#include "schedule/scheduler.h"

namespace cubake::scheduling {

class RemoteQueue {
 public:
  void set_room(ClusterCapacity room) { room_ = room; }
  const ClusterCapacity& room() const { return room_; }

  /// Whether the task fits a node, and is long enough to be worth sending.
  bool suits(Estimate estimate) const;
  /// How long it takes to place the tasks that wait. The cluster is not empty.
  Seconds wait() const;
  void add(TaskId id, Estimate estimate, Seconds path);
  void erase(TaskId id);

  /// Gives the free places to the waiting tasks, longest path first.
  std::vector<RemoteStart> send(Seconds now);
  /// The waiting task with the longest path.
  std::optional<TaskId> first() const;
  /// The waiting tasks that the cluster has become too small for.
  std::vector<TaskId> stranded() const;

  Seconds work_left(Seconds now) const;
  Seconds longest_path(Seconds now) const;

 private:
  struct Member {
    Estimate estimate;
    Seconds path = 0;
    std::optional<Seconds> sent_at;
    Bytes declared = 0;

    Seconds elapsed(Seconds now) const;
  };

  bool can_hold(Bytes memory) const;
  Bytes declared_for(Bytes memory) const;

  ClusterCapacity room_;
  std::map<TaskId, Member> members_;  // A few for each remote core, so plain scans do.
};

}  // namespace cubake::scheduling
