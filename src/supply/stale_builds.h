#pragma once
// An installer can change torch in a way that no build could foresee, as for another package's
// sake.

#include "support/command.h"

namespace cubake::supply {

/// After the `launched` command has succeeded, compares the torch that each isolated build used
/// with the one that is installed now. If they differ, it says so, and gives the words that make
/// the command build those packages again; they are empty if the command is not the installer
/// itself.
Words words_to_rebuild(const std::string& launch_folder, const Command& launched);

}  // namespace cubake::supply
