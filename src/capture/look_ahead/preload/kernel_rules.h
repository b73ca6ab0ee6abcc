#pragma once
// What the kernel enforces, for this process and all that it starts.

namespace cubake {

/// Whether the kernel has Landlock.
bool can_restrict_writes();
/// Leaves `folder` and /dev/null as the only places to write to.
bool restrict_writes_to(const char* folder);
/// Leaves the calls that read, compute, start programs, and write what Landlock rules on.
bool restrict_system_calls();

}  // namespace cubake
