#pragma once

#include "config/settings.h"
#include "support/environment.h"

namespace cubake {

/// cubake's own command line, read.
struct Invocation {
  Settings settings;
  Words words;            ///< What follows the options. `--help` and `--version` end up here.
  bool is_plain = false;  ///< `--` came first, so no word is one of cubake's own commands.
};

/// A flag beats a variable, which beats MAX_JOBS, which beats the configuration file. Throws Error
/// with one line that names the bad value and where it came from.
Invocation read_invocation(const Words& arguments, const Environment& env);
/// Where the cache is if the user names no folder. Empty if there is no home folder.
std::string default_cache_folder(const Environment& env);

}  // namespace cubake
