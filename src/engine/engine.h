#pragma once
// The process that serves one launch: an executor, one build, and the event loop of both.

#include "engine/lifeline.h"
#include "engine/setup.h"
#include "support/fd.h"

namespace cubake {

/// Serves one launch's clients until its command has ended or its launcher is gone.
void run_engine(const EngineSetup& setup, Fd listener, Lifeline lifeline);

}  // namespace cubake
