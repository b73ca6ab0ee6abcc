#pragma once
// The pip or uv that this process runs under.

#include <optional>

#include "support/command.h"

namespace cubake::supply {

struct RunningInstaller {
  Command command;  ///< The program that `uv run` starts is left out.
  bool is_uv = false;
  std::string folder;          ///< Where its relative paths start.
  std::string program_to_run;  ///< By `uv run`.
  /// The folder of the package whose build this process is part of. Empty outside a build.
  std::string package_folder;

  bool has(std::string_view word) const { return has_word(command.argv, word); }
  /// Its words that are neither an option nor the value of one.
  Words operands() const;
  /// Of the options with any of these names, as `--name VALUE` or `--name=VALUE`.
  Words values_of(std::initializer_list<std::string_view> names) const;
};

/// Nothing if the command is not such an installer.
std::optional<RunningInstaller> as_installer(Command command);
std::optional<RunningInstaller> find_running_installer();

/// The options of a pip or uv command line that say where packages come from.
Words index_options_in(const Words& argv);

}  // namespace cubake::supply
