#pragma once
// The little that lazy kernels need to read of PTX. These functions throw Error.

#include <string>
#include <string_view>
#include <vector>

#include "lazy/recipe/recipe.h"

namespace cubake::lazy {

/// From the PTX of `with_marked_kernels`. It throws if a kernel has no mark.
std::vector<Kernel> read_marked_kernels(std::string_view ptx);

/// A module that has only the kernel `name`. It throws, with the reason, unless that kernel is
/// known to get the same machine code as among the others: it must name nothing that kernels can
/// share.
std::string isolate_kernel(std::string_view ptx, std::string_view name,
                           bool has_aligned_dynamic_shared = false);

}  // namespace cubake::lazy
