#pragma once
// The torch that a package will run with, once its installer has finished.

#include "supply/running_installer.h"
#include "toolchain/python.h"

namespace cubake::supply {

/// The Python that the installer installs for. Nothing if it fills no environment of its own kind,
/// as under `--target` or `uv build`.
std::optional<Python> target_of(const RunningInstaller& installer);

/// The requirements on torch in its command line, in the files that it names, or in uv's lock.
/// Their markers may exclude this machine.
Words torch_wanted_by(const RunningInstaller& installer);

/// Whether it takes the newest torch even if the installed one would do.
bool upgrades_torch(const RunningInstaller& installer);

/// The line, if it is a requirement on torch itself, without its comment and options.
std::string requirement_on_torch(std::string_view line);

}  // namespace cubake::supply
