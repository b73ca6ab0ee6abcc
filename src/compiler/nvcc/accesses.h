#pragma once
// The files that nvcc and NVIDIA's tools read. They are not watched, so these lists come from fixed
// rules.

#include "plan/compile.h"
#include "plan/step.h"
#include "run/accesses.h"

namespace cubake {

/// What one of NVIDIA's tools reads outside the work folder.
Accesses accesses_of_nvidia_tool(const Step& step);
/// What the driver itself reads: its profile, and the variables that the profile names.
Accesses accesses_of_nvcc(const Compile& compile);

}  // namespace cubake
