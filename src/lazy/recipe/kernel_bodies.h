#pragma once
// Rewrites the bodies of the `__global__` functions in preprocessed text. Every other token keeps
// its line and its column. These functions throw Error if the text cannot be read.

#include <string>
#include <string_view>

#include "lazy/recipe/recipe.h"

namespace cubake::lazy {

/// In PTX, this starts the comment that an emptied kernel has in place of its code. Its `place` and
/// its `instance` follow.
constexpr std::string_view kEmptyMark = "// cubake-empty ";

/// For the host side. The host code still instantiates every kernel, but not what a kernel uses.
std::string with_empty_kernels(std::string_view text);
/// The same for cicc, whose PTX then lists the kernels with their marks.
std::string with_marked_kernels(std::string_view text);
/// Only `kernel` keeps its body. `has_siblings`: other kernels come from the same line.
std::string with_only_kernel(std::string_view text, const Kernel& kernel, bool has_siblings);

}  // namespace cubake::lazy
