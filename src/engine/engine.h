#pragma once
// The process that serves one launch: an executor, one build, and the event loop of both.

#include "engine/launch_channel.h"
#include "engine/setup.h"
#include "support/fd.h"

namespace cubake {

/// Serves one launch's clients until its command has ended or its launcher is gone.
void run_engine(const EngineSetup& setup, Fd listener, LaunchChannel channel);

}  // namespace cubake
