#pragma once

#include <vector>

#include "gpu/target.h"
#include "support/environment.h"
#include "support/units.h"

namespace cubake {

/// The kinds of GPU that a CUDA program would see in `env`: sorted, each once, and empty if the
/// driver is absent or does not answer. Blocks while a helper process asks it.
/// Without persistence mode, the driver takes seconds to wake each GPU.
std::vector<ListedTarget> visible_gpus(const Environment& env, Seconds timeout = 60);

}  // namespace cubake
