#pragma once

#include "cli/command.h"

namespace cubake::cli {

/// What the options before the first command store.
struct GlobalOptions {
  Flags flags;
  bool wants_version = false;
};

/// `cubake` with all its options and subcommands. `options` must outlive it.
Command root_command(GlobalOptions& options);
/// Writes to standard output and returns the exit status.
int print(std::string_view text);

}  // namespace cubake::cli
