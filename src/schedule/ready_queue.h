#pragma once
// The tasks that could start, in the two orders that the scheduler asks for.

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "schedule/scheduler.h"

namespace cubake::scheduling {

enum class Rank : std::uint8_t { kResuming, kRequested, kSpeculative };

struct Ready {
  TaskId id{};
  Rank rank = Rank::kRequested;
  bool opens_command = false;  ///< No task of its command has started yet.
  std::uint8_t size_class = 0;
  /// Its own time and that of the longest chain that waits for it, with its lead, and less its
  /// command's slack.
  Seconds path = 0;
  std::uint32_t turn = 0;  ///< How many commands began before its own.
};

/// Tasks of one class differ in memory by less than a fifth, or are all tiny.
std::uint8_t size_class_of(Bytes memory);

class ReadyQueue {
 public:
  void insert(const Ready& task);
  /// `task` is as it was inserted.
  void erase(const Ready& task);
  bool empty() const { return by_path_.empty(); }

  /// The task with the longest path. The queue is not empty.
  const Ready& longest() const { return *by_path_.begin(); }
  /// The first task of each size class, ordered by rank, then begun commands in their turn, then
  /// longest path.
  std::vector<Ready> leaders() const;

 private:
  struct ByPath {
    bool operator()(const Ready& a, const Ready& b) const;
  };
  struct BySizeThenTurn {
    using is_transparent = void;
    bool operator()(const Ready& a, const Ready& b) const;
    bool operator()(std::uint8_t size_class, const Ready& task) const {
      return size_class < task.size_class;
    }
  };

  std::set<Ready, ByPath> by_path_;
  std::set<Ready, BySizeThenTurn> by_size_;
};

}  // namespace cubake::scheduling
