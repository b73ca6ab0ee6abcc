#pragma once
// The command line of nvcc.

#include "plan/compile.h"

namespace cubake {

/// Fills `compile` from its original command.
void read_nvcc_options(Compile& compile);

/// The driver with `arguments` alone: what Compile::arguments folded in is not read a second time.
Command nvcc_with(const Compile& compile, const Words& arguments);

}  // namespace cubake
