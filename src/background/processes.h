#pragma once
// A build that lacks a precompiled header leaves the making of it to a background process. For each
// cache folder, a user has one for edits of CUDA, one for edits of C++, and a few for the openings
// of other packages.

#include <sys/types.h>

#include <vector>

#include "config/settings.h"
#include "support/command.h"
#include "support/fd.h"

namespace cubake::background {

/// For how many openings a build with these settings may start a process.
size_t most_openings(const Settings& settings);

/// Starts one for the headers of this compile, unless that is unwanted. Never fails or waits long.
/// If the compile's environment names an opening, that stands for its source.
void start(const Settings& settings, const Command& compile);

struct Claim {
  std::string name;  ///< At most one process has it. Empty if others do the work or all there is.
  std::vector<Fd> locks;
};

/// Makes this process the one for its work, for as long as the result lasts.
Claim claim(const Settings& settings, bool is_for_cuda, const std::string& opening);

std::vector<pid_t> running(const Settings& settings);

/// Returns how many there were.
size_t stop_all(const Settings& settings);

}  // namespace cubake::background
