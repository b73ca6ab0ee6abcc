#pragma once

#include "plan/compile.h"
#include "run/accesses.h"

namespace cubake {

/// What `nvcc -dlink` depends on, given what it and its tools were seen to look at. Throws Error if
/// that may not be all.
Accesses accesses_of_device_link(const Compile& link, Accesses watched);

}  // namespace cubake
