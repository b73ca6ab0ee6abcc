#pragma once
// The subcommands of `cubake lazy`. Each returns the exit status, or throws Error. `target` is a
// library, a program, a wheel or the name of an installed package.

#include "config/settings.h"

namespace cubake::lazy {

int status_command(const Settings& settings, const std::string& target, bool as_json);
/// It compiles for `settings.arch`, or else for this machine's GPUs.
int finish_command(const Settings& settings, const std::string& target, bool only_used);
/// Answers the request of a lazy library, which is on standard input.
int serve_command(const Settings& settings);

}  // namespace cubake::lazy
