#pragma once
// An installer can leave a package that was built for another torch. It may change torch for a
// third package's sake, or take from its cache a wheel that was built in another environment.

#include <cstdint>

#include "supply/running_installer.h"

namespace cubake::supply {

/// Call it when the installer has installed. It says which packages were built for another torch
/// than the installed one, and returns the commands that build them again, to be run in turn. The
/// hook has written the file `notes` since `started_ns`. Throws Error if no command can do it.
std::vector<Command> commands_for_stale_builds(const RunningInstaller& installer,
                                               const std::string& notes, std::int64_t started_ns,
                                               bool is_second_run);

}  // namespace cubake::supply
