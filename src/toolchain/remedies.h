#pragma once
// The commands that mend a toolchain. `cubake doctor` and the last lines of a failure share them.

#include "toolchain/toolkits.h"

namespace cubake {

/// Before this version, the wheel named for nvcc holds only ptxas.
constexpr int kFirstCudaWithWheels = 13;
constexpr int kFirstCudaOnCondaForge = 12;

struct Remedy {
  std::string advice;
  std::string command;  ///< One line for a POSIX shell; empty if no command can do it.

  std::string text() const { return command.empty() ? advice : advice + ": " + command; }
};

/// With pip, or with uv if that Python has no pip.
std::string pip_install(const Words& arguments, const std::optional<Python>& python,
                        const Environment& env);
/// With apt-get, or with dnf where that is the package manager.
std::string system_install(std::string_view debian_name, std::string_view fedora_name,
                           const Environment& env);

/// Makes builds use a toolkit for CUDA `wanted` (any, if none is), installing it if need be.
Remedy get_toolkit(std::optional<Version> wanted, const std::vector<Toolkit>& installed,
                   const std::optional<Python>& python, const Environment& env);
/// Installs a complete toolkit for CUDA `version`, and makes builds use it.
Remedy install_toolkit(Version version, const std::optional<Python>& python,
                       const Environment& env);
/// NVIDIA's wheels have libcudart only under its versioned name. Empty if that is not the trouble.
std::string link_cudart(const Toolkit& toolkit);
/// Makes builds use a gcc with a major version in that range, installing it if need be.
Remedy get_gcc(int oldest_major, int newest_major, const Environment& env);

}  // namespace cubake
