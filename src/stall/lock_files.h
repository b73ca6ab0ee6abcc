#pragma once
// Which lock file a process waits for, and who has it.

#include <map>

#include "stall/process_tree.h"

namespace cubake::stall {

/// The kernel lists those that block on a lock. One that polls for a file leaves no trace, so for
/// it the usual places are searched: its command line, its folder and torch's extension folders.
std::optional<LockFile> lock_awaited_by(const Process& process,
                                        const std::map<int, std::string>& descriptors);

}  // namespace cubake::stall
