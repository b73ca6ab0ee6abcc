#pragma once
// How many steps, threads and descriptors, and how much memory, a launch may use.

#include "config/settings.h"
#include "system/limits.h"

namespace cubake {

struct Capacity {
  unsigned slots = 1;        ///< Steps at once.
  unsigned workers = 1;      ///< Threads for look-ups and dry runs, beside the steps.
  unsigned width = 1;        ///< Edges that one ninja may start at once.
  unsigned clients = 1;      ///< Connections at once; further ones wait to be accepted.
  unsigned descriptors = 0;  ///< The soft limit that the engine needs.
};

Capacity capacity_of(const Settings& settings, const Limits& limits);

/// Memory that is in use now.
struct MemoryUse {
  Bytes steps = 0;    ///< By the steps that the scheduler has admitted.
  Bytes outside = 0;  ///< By the rest of cubake: snapshots, and scratch files on tmpfs.
};

/// What the scheduler may give to steps: what they have and what is free, less a reserve for the
/// rest of the machine, and within the user's budget.
Bytes memory_for_steps(const Settings& settings, const Limits& limits, Bytes free, MemoryUse use);

}  // namespace cubake
