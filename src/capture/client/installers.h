#pragma once

#include "capture/launch.h"
#include "support/command.h"

namespace cubake {

/// Runs a pip or uv. If it installed a package that was built for another torch than the one that
/// it left, it is made to build that package again.
ExitStatus run_installer(const Command& command, const Launch& launch, bool is_second_run);

/// Does that check for the `uv run` above this process, whose program is about to start. Only the
/// first call outside a build does anything.
ExitStatus check_uv_run(const Environment& env);

}  // namespace cubake
