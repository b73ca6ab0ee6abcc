#pragma once
// The description of a command. Parsing, help, completion and the reference page all read it.

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"

namespace cubake::cli {

/// An option, or a positional argument if it has no name.
struct Argument {
  std::string_view name;  ///< The flag without its dashes.
  /// Empty for a switch. A positional argument may be left out if this is in square brackets.
  std::string_view value_name;
  std::string_view help;
  /// Throws Error with what the value should have been. A switch gets a word for yes or no.
  std::function<void(std::string_view value)> store;
  std::string_view default_text = "";
  char letter = 0;

  std::string flag() const { return "--" + std::string(name); }
};

/// A command has either subcommands or `run`.
struct Command {
  std::string_view name;
  std::string_view summary;
  std::vector<Argument> arguments = {};
  std::vector<Command> subcommands = {};
  /// Called after the arguments are stored. Returns the exit status.
  std::function<int(const Settings& settings)> run = nullptr;
  /// If set, the words from the first that is no option on are a command line, which goes here.
  std::shared_ptr<Words> command_line = nullptr;
  std::string_view details = "";  ///< Ends the help. Its lines are printed as they are.

  /// Null if there is none.
  const Command* subcommand(std::string_view word) const {
    for (const Command& command : subcommands) {
      if (command.name == word) return &command;
    }
    return nullptr;
  }
};

/// Visits `command` and every command below it, each with a `path` such as "cubake cache trim".
template <typename Visit>
void for_each_command(const Command& command, const std::string& path, const Visit& visit) {
  visit(command, path);
  for (const Command& below : command.subcommands) {
    for_each_command(below, path + " " + std::string(below.name), visit);
  }
}

}  // namespace cubake::cli
