#pragma once
// The compilers that torch would choose, found without running any.

#include <cstdint>
#include <string>

#include "support/environment.h"

namespace cubake::load {

enum class Language : std::uint8_t { kC, kCpp, kCuda };

Language language_of(std::string_view source);

/// Each is a program's path and its first arguments, or empty if it is not needed.
struct Compilers {
  Words c;
  Words cpp;
  Words nvcc;
  Words host;  ///< The one that nvcc runs.
  std::string cuda_home;
  std::string missing;  ///< Says which one is not there; empty if all are.
};

Compilers find_compilers(const Words& sources, bool with_cuda, const Environment& env);

}  // namespace cubake::load
