#pragma once
// One process's files under /proc. A process that is gone, or another user's, has empty ones.

#include <map>

#include "stall/proc_text.h"
#include "support/environment.h"
#include "system/process_status.h"

namespace cubake::stall {

std::string proc_path(pid_t pid, std::string_view name);
std::string proc_text(pid_t pid, std::string_view name);
std::string proc_link(pid_t pid, std::string_view name);

Words argv_of(pid_t pid);
/// As it was when the process started.
Environment environment_of(pid_t pid);
/// What each descriptor leads to: a path, "socket:[123]", "pipe:[123]".
std::map<int, std::string> descriptors_of(pid_t pid);

/// The counters of `pids`, and of the network devices.
Activity read_activity(const std::vector<pid_t>& pids, Seconds now);

}  // namespace cubake::stall
