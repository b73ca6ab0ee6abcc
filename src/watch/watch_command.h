#pragma once

#include "config/settings.h"
#include "support/text.h"

namespace cubake::watch {

/// `cubake watch`. It ends only by a signal, or if the command cannot be started.
int watch_command(const Settings& settings, const Words& words);

}  // namespace cubake::watch
