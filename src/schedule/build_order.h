#pragma once
// Simulates the build tool in a replay. It announces and requests commands as earlier ones are
// delivered.

#include <optional>
#include <set>
#include <vector>

#include "schedule/replay.h"

namespace cubake::scheduling {

struct Arrival {
  Seconds time = 0;
  size_t command = 0;
  Urgency urgency = Urgency::kRequested;
  std::optional<size_t> cause;  ///< The command whose delivery it waited for last.

  auto operator<=>(const Arrival&) const = default;
};

class BuildOrder {
 public:
  BuildOrder(const std::vector<ReplayCommand>& commands, bool look_ahead);

  /// When the next arrival is due; infinite if none is until more is delivered.
  Seconds next_time() const;
  Arrival take_next();
  /// The command was requested and is done. `now` never goes back.
  void deliver(size_t command, Seconds now);

 private:
  struct Held {
    size_t deliveries = 0;  ///< How many of `by_end_` it waits for.
    Arrival arrival;        ///< Its time is the pause after them.
  };

  void release(Seconds now, std::optional<size_t> cause);

  std::vector<size_t> by_end_;
  std::vector<bool> delivered_;
  size_t deliveries_ = 0;
  std::vector<Held> held_;  // The next to be released is last.
  std::set<Arrival> due_;
};

}  // namespace cubake::scheduling
