#pragma once
// The files that tools read without being watched.

#include "plan/compile.h"
#include "plan/step.h"
#include "run/accesses.h"

namespace cubake {

/// What one of NVIDIA's tools reads outside the work folder.
Accesses accesses_of_nvidia_tool(const Step& step);
/// The files of the driver itself, which no step reads.
Accesses accesses_of_driver(const Compile& compile);
/// nvcc puts its own folders first on a step's PATH, so a `gcc` or `as` there would take over.
Accesses accesses_of_search(const Compile& compile, const Step& step, const Words& programs);

}  // namespace cubake
