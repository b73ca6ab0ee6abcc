#pragma once

#include "capture/launch.h"
#include "support/command.h"

namespace cubake {

/// Runs a pip or uv. If it installed a package that was built for another torch than the one that
/// it left, it is made to build that package again.
ExitStatus run_installer(const Command& command, const Launch& launch);

}  // namespace cubake
