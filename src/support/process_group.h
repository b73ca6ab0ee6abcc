#pragma once

#include <sys/types.h>

#include <vector>

#include "support/units.h"

namespace cubake {

/// How long a compiler has after SIGTERM to remove its temporary files.
constexpr Seconds kTimeToCleanUp = 2;

/// Asks the groups to end, and kills what is left of them after kTimeToCleanUp.
void end_process_groups(const std::vector<pid_t>& groups);
/// The same for groups that have been asked already: a second signal could cut a handler short.
void await_process_groups(const std::vector<pid_t>& groups);

}  // namespace cubake
