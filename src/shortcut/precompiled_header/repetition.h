#pragma once

#include <string>
#include <string_view>

namespace cubake {

/// Empty unless the line is a #define or an #undef.
std::string_view macro_of(std::string_view line);

/// Whether to include headers a second time changes nothing. `first` and `second` are the output of
/// the two rounds, with `-dD`.
bool changes_nothing(std::string_view first, std::string_view second);

/// The lines of code in such output, each with its file and number. `here` is left out of the names
/// of files.
std::string placed_code(std::string_view text, std::string_view here);

/// Whether such output defines or undefines `macro`.
bool touches_macro(std::string_view text, std::string_view macro);

}  // namespace cubake
