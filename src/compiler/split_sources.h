#pragma once

#include <vector>

#include "plan/compile.h"

namespace cubake {

/// For a `-c` with several sources, a command for each that cubake can plan. Empty if they might
/// not do what the whole command does.
std::vector<Command> split_sources(const Compile& compile);

}  // namespace cubake
