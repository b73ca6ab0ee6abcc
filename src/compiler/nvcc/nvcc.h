#pragma once
// NVIDIA's driver. A compile is a graph of steps, one for each tool that the driver would run.

#include "compiler/compiler.h"

namespace cubake {

const Compiler& nvcc_compiler();

}  // namespace cubake
