#pragma once

#include <string_view>

namespace cubake {

/// Whether all that gcc makes of the attribute is known to outlast a precompiled header. `name` may
/// have its underscores. A constructor's priority, for one, is kept in a table that does not.
bool is_known_attribute(std::string_view name);

}  // namespace cubake
