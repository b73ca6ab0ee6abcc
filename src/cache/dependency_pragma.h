#pragma once
// `#pragma GCC dependency "file"` warns if that file is newer than the one that has the pragma. To
// the system it looks like any include, so it has to be found in the text.

#include <cstddef>
#include <string_view>

namespace cubake {

/// The pieces of a text that is searched piece by piece should overlap by this much.
constexpr std::size_t kLongestDependencyPragma = 1024;

/// Also as a string for `_Pragma`, or as the argument or the body of a macro that may make one.
bool may_have_dependency_pragma(std::string_view text);

}  // namespace cubake
