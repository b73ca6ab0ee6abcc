#pragma once
// A macro table is a text that gives a new preprocessor the macros that another had at its end.

#include <string>
#include <string_view>

#include "support/text.h"

namespace cubake::kept_includes {

/// A macro that it cannot restore exactly is an error wherever it is expanded.
/// `history` is gcc's output under `-dD` for a text that ends in `__COUNTER__`, and `definitions`
/// that under `-dM`. Only the first says which macros are a system header's, and only the second
/// follows `pop_macro`. Throws Error if either has not the expected form.
std::string make_macro_table(std::string_view history, std::string_view definitions,
                             const Words& poisoned);

/// Poisoning leaves no trace in gcc's output, so this reads a header, and ignores its conditions.
Words names_poisoned_in(std::string_view header);

}  // namespace cubake::kept_includes
