#pragma once

#include <string>

namespace cubake {

/// The name as C++ spells it. One that is not mangled stays as it is.
std::string demangled(const std::string& name);
/// Without its type, its template arguments and its parameters, as in "flash::forward_kernel".
std::string short_name_of(const std::string& name);

}  // namespace cubake
