#pragma once
// Simulates the engine in a replay.

#include <vector>

#include "schedule/replay.h"

namespace cubake::scheduling {

struct Simulated {
  Seconds makespan = 0;
  Bytes peak_memory = 0;
};

/// Every step's duration is finite, and its `after` holds only earlier steps.
Simulated simulate(const std::vector<ReplayCommand>& commands, Budget machine,
                   ClusterCapacity cluster);

}  // namespace cubake::scheduling
