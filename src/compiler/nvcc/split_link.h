#pragma once

#include "compiler/compiler.h"

namespace cubake {

/// `Compiler::split_link` for nvcc, which itself compiles each source to a temporary object first.
std::optional<SplitLink> split_nvcc_link(const Compile& compile, const std::string& folder);

}  // namespace cubake
