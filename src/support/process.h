#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <optional>
#include <vector>

#include "support/command.h"

namespace cubake {

struct SpawnOptions {
  int in = -1;  ///< Descriptors for the standard streams; -1 inherits.
  int out = -1;
  int err = -1;
  /// The child gets its own process group and no blocked signals, and dies with this thread.
  bool contained = false;
  const sigset_t* signal_mask = nullptr;  ///< By default, the spawning thread's.
};

/// Throws Error, with the errno of fork or exec, if the program did not start.
pid_t spawn(const Command& command, const SpawnOptions& options = {});
/// Fills `status` and `usage`.
Outcome wait_for(pid_t pid);
/// Replaces this process, or throws.
[[noreturn]] void exec(const Command& command);
/// Ends this process the way that `status` says another one ended.
[[noreturn]] void exit_like(ExitStatus status);

/// User and system time of RUSAGE_SELF or RUSAGE_CHILDREN.
Seconds cpu_time_of(int who);
/// Asks the processes to end, and kills those that have not within two seconds.
void end_processes(const std::vector<pid_t>& pids);

struct RunOptions {
  /// Called with the process group once it runs, and with 0 before its number can be used again.
  std::function<void(pid_t)> on_group;
  std::optional<Seconds> timeout;  ///< Then the group is killed.
};

/// Runs a contained process with empty input and collects its output. Whatever it leaves behind in
/// its process group is killed.
Outcome run_captured(const Command& command, const RunOptions& options = {});

}  // namespace cubake
