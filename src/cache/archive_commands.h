#pragma once

#include "config/settings.h"

namespace cubake {

/// `cubake cache export`. Both return the exit status.
int export_command(const Settings& settings, const std::string& named, bool only_last_build);
/// `cubake cache import`. A damaged archive changes nothing.
int import_command(const Settings& settings, const std::string& path);

}  // namespace cubake
