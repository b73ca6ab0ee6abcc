#pragma once
// Lets build tools start more at once, where that cannot change what they build. `command` has none
// of capture's variables.

#include "capture/launch.h"
#include "support/command.h"

namespace cubake {

/// `look_ahead` is the scratch folder during look-ahead, and otherwise empty.
[[noreturn]] void become_ninja(Command command, Launch launch, const std::string& look_ahead);
/// The make that builds one target of a CMake project.
[[noreturn]] void become_make_of_target(Command command, const Launch& launch);

}  // namespace cubake
