#pragma once
// torch writes flags into `build.ninja`, and ninja hands them to a shell. Both can change the words
// that the compiler gets.

#include <string>

#include "support/environment.h"

namespace cubake::load {

/// What ninja makes of a variable's value. Throws Error where ninja would refuse it.
std::string as_ninja_reads(std::string_view value);

/// The compiler's arguments. This runs the commands in backticks. `argument` names `flags` in
/// errors.
Words expand_flags(std::string_view argument, std::string_view flags, const std::string& cwd,
                   const Environment& env);

/// The value of each use of `options`, whether it is joined to the option or follows it.
Words values_of(const Words& flags, std::initializer_list<std::string_view> options);

}  // namespace cubake::load
