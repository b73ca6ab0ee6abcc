#pragma once
// What a uv project says of its environment and its torch.

#include "supply/running_installer.h"

namespace cubake::supply {

/// Whether it is a uv that fills a project's environment from the project's lock.
bool is_project_command(const RunningInstaller& installer);
std::string python_of_project(const RunningInstaller& installer);
/// What the lock pins for the command's extras and groups, as the lines of a requirements file.
std::string locked_requirements(const RunningInstaller& installer);
/// The options that name the index where the lock found that torch. It may serve torch alone.
Words index_of_locked_torch(const RunningInstaller& installer, std::string_view requirement);

}  // namespace cubake::supply
