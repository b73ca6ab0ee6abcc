#pragma once
// Tells the real tools of a toolchain from wrappers that have their names. A wrapper can add any
// option for any reason, so nothing can be known about its result without running it.

#include <string>

namespace cubake {

/// Whether the file is the compiler, assembler, linker or NVIDIA tool that its name says.
/// Thread-safe.
bool is_known_tool(const std::string& program);

/// Whether it is ccache under a compiler's name. Steps tell it to do nothing but run the compiler.
bool is_ccache(const std::string& program);

}  // namespace cubake
