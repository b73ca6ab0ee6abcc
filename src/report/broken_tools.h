#pragma once
// A toolchain with a part that is missing, moved, or from another version.

#include "report/causes.h"

namespace cubake {

/// `header` and `library` are what `error` finds missing, if it is about one.
std::optional<Cause> broken_tool(const CommandRecord& command, std::string_view error,
                                 std::string_view header, std::string_view library,
                                 const Environment& env);

}  // namespace cubake
