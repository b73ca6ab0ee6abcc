#pragma once
// The files that tools read without being watched.

#include "plan/compile.h"
#include "plan/step.h"
#include "run/accesses.h"

namespace cubake {

/// The text of a compiler that is a wrapper script; empty for a real program.
std::string script_text(const std::string& program);

/// What one of NVIDIA's tools reads outside the work folder.
Accesses accesses_of_nvidia_tool(const Step& step);
/// The files of the driver itself, which no step reads.
Accesses accesses_of_driver(const Compile& compile);
/// The same for the nvcc behind a wrapper script, which only its plan shows.
Accesses accesses_of_wrapped_driver(const Compile& compile, const Step& step);

}  // namespace cubake
