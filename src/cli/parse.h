#pragma once

#include "cli/command.h"
#include "support/text.h"

namespace cubake::cli {

struct Parsed {
  bool wants_help = false;
  /// Only a command with subcommands leaves words: those from the first that is no option, exactly
  /// as they were given. They start with `--` if that ended the options.
  Words rest;
};

/// Stores the arguments of `command` itself, which errors call `path`. Throws Error.
Parsed parse_arguments(const Command& command, const std::string& path, const Words& words);

}  // namespace cubake::cli
