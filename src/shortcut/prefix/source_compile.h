#pragma once
// Questions about a step that compiles one C or C++ source.

#include "plan/step.h"
#include "run/accesses.h"
#include "shortcut/opening/opening.h"

namespace cubake {

/// The name that a `-D` option defines; empty for any other.
std::string_view macro_in(std::string_view option);
/// Those that its options name.
Words include_folders_of(const Step& step);
/// Whether, by a quick guess, the first `count` items of its opening are worth sharing.
bool opens_heavily(const Step& step, const Opening& opening, size_t count);
/// The step with `-E` and `option`, writing to `output`. Its depfile stays the same.
Step preprocessing_of(Step step, const std::string& option, const std::string& output);
/// Whether a header that its preprocessor read has been precompiled by the build.
bool has_own_precompiled_header(const Step& step, const Accesses& accesses);

}  // namespace cubake
