#pragma once
// A step that fails under a shortcut runs again plainly, which a person who has made a typo would
// have to wait for. These tell the errors that need no second run.

#include <optional>
#include <string>
#include <string_view>

#include "support/command.h"

namespace cubake {

struct FirstError {
  std::string file;
  std::string text;  ///< What follows the word "error".
};

/// Nothing unless the tool exited by itself, and its first error has a place in a real file.
std::optional<FirstError> first_error_in(const Outcome& outcome);

/// Whether there is such an error, and its file is not in `folder`.
bool fails_outside(std::string_view folder, const Outcome& outcome);

/// Whether gcc's first error is in `source`, and is one of syntax, lookup or types. Those do not
/// depend on the state that a precompiled header loses.
bool is_plain_mistake_in(std::string_view source, const Outcome& outcome);

}  // namespace cubake
