#pragma once
// Look-ahead compiles in folders that the build has yet to make. To make them early would change
// what the build finds, so such a command runs in a mirror: a private tree of empty folders. Its
// programs are told the real folder's name, because debug information records it.

#include <string>

#include "support/command.h"

namespace cubake {

/// Gives `command` a mirror below `root`. It gets the subfolders that the folder `model` has.
Command with_mirror(Command command, const std::string& root, const std::string& model);
Command without_mirror(Command command);
/// The folder at which the command's relative paths start: its mirror, or else its `cwd`.
std::string working_folder(const Command& command);
bool has_mirror(const Command& command);
/// What has to be started to run `command` in its mirror.
Command entering_mirror(const Command& command);

}  // namespace cubake
