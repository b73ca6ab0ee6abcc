#pragma once
// Runs a build's commands under the cubake program, or plainly where that cannot be run.

#include "load/extension.h"
#include "support/command.h"

namespace cubake::load {

struct RunSetup {
  const Extension& extension;
  std::string cache_dir;
  std::string scratch;  ///< The commands write there, and the engine their input records.
  Environment env;      ///< This process's own, so that the build joins a launch above it.
};

/// The last command needs the outputs of the others. All of their messages are in `out`. Throws
/// Error if the build was interrupted.
Outcome run_commands(const std::vector<Command>& commands, const RunSetup& setup);

}  // namespace cubake::load
