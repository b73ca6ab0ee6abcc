#pragma once

#include <sys/resource.h>

namespace cubake {

/// Sets the soft limit on open files for the programs that this thread starts from now on. By
/// default they get the one that this process began with, even if it has raised its own.
void set_descriptor_limit_of_children(rlim_t limit);

}  // namespace cubake
