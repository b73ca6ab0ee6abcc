#pragma once

#include "support/command.h"

namespace cubake {

/// Replaces this process as a shell would: a text file with no `#!` is a script, and a program that
/// cannot start ends it with 126 or 127.
[[noreturn]] void become(const Command& command);

/// Runs `command` with this process's descriptors and process group. It gets the signals that ask
/// this process to end, and dies if this process is killed.
Outcome run_in_own_place(const Command& command);

}  // namespace cubake
