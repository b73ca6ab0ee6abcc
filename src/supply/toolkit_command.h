#pragma once

#include "config/settings.h"
#include "toolchain/ask.h"

namespace cubake::supply {

struct ToolkitOptions {
  std::optional<Version> cuda;
  std::string python;
};

/// Prints the `export` lines that select the tools. The Python hook reads them too.
int toolkit_command(const Settings& settings, const ToolkitOptions& options);

}  // namespace cubake::supply
