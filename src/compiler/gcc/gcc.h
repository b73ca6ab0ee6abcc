#pragma once
// gcc, and clang, which takes the same command line. A compile is one step.

#include "compiler/compiler.h"

namespace cubake {

const Compiler& gcc_compiler();
const Compiler& clang_compiler();

}  // namespace cubake
