#pragma once
// The compilers and options whose work is known to be the same when it is shared.

#include "support/command.h"

namespace cubake {

/// clang's precompiled headers reorder static initialisers, and its preprocessor shows too little.
/// The steps of a wrapper never get here.
bool runs_gcc(const Command& command);

/// Some warnings rest on what a precompiled header forgets, as -Wmismatched-tags does. That must
/// not decide whether the compile succeeds.
bool is_known_as_error(std::string_view option);

/// `flags` are argv[0] and the options, without those that name the input, its language, the stage
/// or an output.
bool are_known_options(const Words& flags);
/// The same, with those that nvcc gives its preprocessor besides.
bool are_known_preprocessor_options(const Words& flags);

/// Whether it reads the same in a line marker, a #line and a path.
bool is_plain_name(std::string_view path);

}  // namespace cubake
