#pragma once
// Installs Python packages into a folder, through the index that the user's own installer is set
// to.

#include "support/command.h"

namespace cubake::supply {

/// Uses the pip or uv that this process runs under, with its options, or else `python`'s. `work`
/// is an empty folder. The files' hashes are checked. Throws Error with the installer's last words.
void install_into(const std::string& target, const Words& requirements, const std::string& python,
                  const std::string& work, const Environment& env);

/// Throws Error, with the last lines that it printed, unless the program succeeds.
void run_or_throw(const Words& argv, const std::string& cwd, const Environment& env);

}  // namespace cubake::supply
