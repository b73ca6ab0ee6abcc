#pragma once
// Any value in a command may be a secret, whatever its name. So what is stored keeps only the
// values that are known to be harmless, and these are the lists of them.

#include <string>
#include <string_view>

namespace cubake {

/// A short number or a list of versions, a switch, a built-in type or a path of this machine.
bool is_harmless_value(std::string_view value);
/// An option or a macro that selects among a tool's own words, as `-std` and `-march` do.
bool has_harmless_values(std::string_view name);

/// A compiler's argument, with `***` from where it is not known to be harmless. That is so for the
/// value of every macro.
std::string safe_form_of_flag(std::string_view flag);

}  // namespace cubake
