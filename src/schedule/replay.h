#pragma once
// A recorded build, run again through the real scheduler on a fake clock, for any machine. Steps
// keep their recorded times, so contention for caches and disks is not simulated.

#include <cstdint>
#include <string>
#include <vector>

#include "schedule/scheduler.h"

namespace cubake {

struct ReplayStep {
  std::string tool;  ///< As in StepName.
  std::string target;
  Seconds duration = 0;
  Bytes memory = 0;
  std::vector<size_t> after;  ///< Earlier steps of the same command; others are ignored.
  bool may_leave = false;     ///< It could run on a cluster.
};

/// The recorded times give the build's own order: a command comes as long after the commands that
/// had ended before it as it did then. The compiles of one run of ninja come together.
struct ReplayCommand {
  std::string source;
  bool is_compile = true;
  std::uint64_t group = 0;  ///< The run of ninja that asked for it; 0 for none.
  Seconds arrived = 0;      ///< Announced or requested, whichever came first.
  Seconds requested = 0;    ///< Negative if it never was; then it is left out.
  Seconds ended = 0;
  std::vector<ReplayStep> steps;
};

struct StepIndex {
  size_t command = 0;
  size_t step = 0;
};

/// Times run from the first command's arrival to the last one's end.
struct ReplayResult {
  Seconds makespan = 0;
  Bytes peak_memory = 0;
  /// Without look-ahead or a memory limit: each command's steps one after another, and two more
  /// commands than cores at once, as ninja runs them.
  Seconds plain = 0;
  Seconds work = 0;
  Seconds critical_path = 0;  ///< The time on endless cores, the build's own pauses included.
  /// The longest of the critical path, work / cores, and the work that cannot leave / own cores.
  Seconds lower_bound = 0;
  std::vector<StepIndex> critical_steps;  ///< In order of time.
};

ReplayResult replay(const std::vector<ReplayCommand>& commands, Budget machine,
                    ClusterCapacity cluster = {});

}  // namespace cubake
