#pragma once
// The C++ compilers of this machine.

#include "toolchain/ask.h"

namespace cubake {

/// "12.2.0"; empty if it does not answer.
std::string compiler_version(const std::string& program, const Environment& env);
bool is_clang(const std::string& program, const Environment& env);

/// The host compiler of an nvcc that gets `arguments` in `env`: a name, or a path.
std::string nvcc_host_compiler(const Words& arguments, const Environment& env);
/// The C compiler that goes with this g++.
std::string gcc_beside(const std::string& gxx);
/// The newest g++ on PATH with a major version in that range, whatever its name says.
std::optional<std::string> find_gxx(int oldest_major, int newest_major, const Environment& env);

}  // namespace cubake
