#pragma once
// The compilers that cubake can plan for.

#include <span>
#include <string>
#include <string_view>

#include "compiler/compiler.h"

namespace cubake {

std::span<const Compiler* const> all_compilers();

/// By a program's name, with any target prefix and version. Null if no compiler has that name.
const Compiler* compiler_named(std::string_view name);

/// The same for a path. It follows links, since `cc` may be a link to clang.
const Compiler* compiler_at(const std::string& program);

}  // namespace cubake
