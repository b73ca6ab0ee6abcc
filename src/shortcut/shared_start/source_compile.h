#pragma once
// Questions about a step that compiles one C or C++ source.

#include "plan/step.h"
#include "shortcut/preamble/preamble.h"

namespace cubake {

/// The name that a `-D` option defines; empty for any other.
std::string_view macro_in(std::string_view option);
/// The include folders that the step's options name.
Words include_folders_of(const Step& step);
/// Whether, by a quick estimate, the first `count` items of its preamble are worth sharing.
bool has_large_preamble(const Step& step, const Preamble& preamble, size_t count);
/// The step with `-E` and `options`, writing to `output`. Its depfile stays the same.
Step preprocessing_of(Step step, const Words& options, const std::string& output);

}  // namespace cubake
