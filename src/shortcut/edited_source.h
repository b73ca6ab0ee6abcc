#pragma once
// Work for later builds pays only for a source that somebody will edit.

#include <cstdint>

#include "plan/step.h"

namespace cubake {

constexpr std::string_view kExpectEditsVariable = "CUBAKE_EXPECT_EDITS";

/// The background gets the includes that it is to precompile for other packages in this.
constexpr std::string_view kOpeningVariable = "_CUBAKE_OPENING";

enum class Edits : std::uint8_t {
  kNone,      ///< An installer will delete the source, or the user has said so.
  kPossible,  ///< Keep what costs the build nothing.
  kExpected,  ///< The user has said so, and would sooner wait now than later.
};

Edits edits_of(const Step& step);

/// Whether a header that the build has precompiled for its own files may stay for other packages.
bool leaves_headers(const Step& step);

/// Whether the step runs in the background, only to make a header for other packages.
bool only_makes_header(const Step& step);

}  // namespace cubake
