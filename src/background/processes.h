#pragma once
// A build that lacks a precompiled header leaves the making of it to a background process. A user
// has at most one for CUDA and one for C++ for each cache folder.

#include <sys/types.h>

#include <vector>

#include "config/settings.h"
#include "support/command.h"
#include "support/fd.h"

namespace cubake::background {

/// At most one process has this name, which stands for the user, the cache and the language.
std::string name_of_work(const Settings& settings, bool is_for_cuda);

/// Starts one for the headers of this compile, unless that is unwanted. Never fails or waits long.
void start(const Settings& settings, const Command& compile);

/// Makes this process the one of its kind, for as long as the result is open. It is empty if
/// another process is.
Fd claim(const Settings& settings, bool is_for_cuda);

std::vector<pid_t> running(const Settings& settings);

/// Returns how many there were.
size_t stop_all(const Settings& settings);

}  // namespace cubake::background
