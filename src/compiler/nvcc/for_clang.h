#pragma once

#include "plan/compile.h"

namespace cubake {

/// nvcc's options in clang's spelling, as far as they decide how `source` is parsed.
Words nvcc_arguments_for_clang(const Compile& compile, std::string_view source);

}  // namespace cubake
