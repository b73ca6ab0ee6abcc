#pragma once

#include "compiler/compiler.h"

namespace cubake {

/// Reads a compiler's command line. It never fails: what it does not understand is passed through.
Compile read_compile(const Command& command);

}  // namespace cubake
