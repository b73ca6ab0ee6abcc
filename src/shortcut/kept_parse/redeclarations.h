#pragma once
// cudafe++ prints a declaration with what later ones add to it, such as `inline`, `__device__` or a
// name for the assembler. So its output for the start of a text depends on these parts of the rest.

#include <string_view>
#include <vector>

#include "shortcut/dropping/outline.h"

namespace cubake::kept_parse {

/// Every piece after the offset `start_size` that may declare again what stands before it. Bodies
/// are left out, since they are what gets edited.
std::vector<std::string_view> find_redeclarations(const dropping::Outline& outline,
                                                  size_t start_size);

}  // namespace cubake::kept_parse
