#pragma once

#include "config/settings.h"
#include "support/text.h"

namespace cubake::background {

/// `cubake background precompile`. `words` are a compiler's path and then its argv. It returns as
/// soon as a detached child has claimed the work.
int precompile_command(Settings settings, const Words& words);

/// `cubake background stop`.
int stop_command(const Settings& settings);

}  // namespace cubake::background
