#pragma once
// Lets build tools start more at once, where that cannot change what they build. `command` has none
// of capture's variables.

#include "capture/launch.h"
#include "support/command.h"

namespace cubake {

/// `scout` is the scout's scratch folder, or empty.
[[noreturn]] void become_ninja(Command command, Launch launch, const std::string& scout);
/// The make that builds one target of a CMake project.
[[noreturn]] void become_make_of_target(Command command, const Launch& launch);

}  // namespace cubake
