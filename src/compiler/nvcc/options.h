#pragma once
// The command line of nvcc.

#include "plan/compile.h"

namespace cubake {

/// The reason of a command that is passed through only for that.
constexpr std::string_view kAlsoLinks = "it also links";

/// Fills `compile` from its original command.
void read_nvcc_options(Compile& compile);

/// The driver with `arguments` alone: what Compile::arguments folded in is not read a second time.
Command nvcc_with(const Compile& compile, const Words& arguments);

}  // namespace cubake
