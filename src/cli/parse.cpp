// The only file that includes CLI11, which is slow to compile.
//
// Each level of subcommands gets a parser of its own. CLI11's own subcommands would take a user's
// program named `cache.clear` for `cache clear`.

#include "cli/parse.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "config/options.h"
#include "config/values.h"
#include "support/error.h"

namespace cubake::cli {
namespace {

// No argument of a program can hold this character.
constexpr char kEmptyValue = '\0';

// CLI11 would give `--arch=` the next word as its value, and read `-j=4` as the value "=4".
std::string spelled_for_cli11(const Command& command, std::string word) {
  for (const Argument& argument : command.arguments) {
    if (word.starts_with(std::string{'-', argument.letter, '='})) {
      word.replace(0, 2, argument.flag());
    }
    if (word == argument.flag() + "=") word += kEmptyValue;
  }
  return word;
}

Error missing_value(std::string_view flag) { return Error(fmt::format("{} needs a value", flag)); }

void add_argument(CLI::App& app, const Argument& argument) {
  const bool is_positional = argument.name.empty();
  const std::string shown = is_positional ? std::string(argument.value_name) : argument.flag();
  const auto store = [&argument, is_positional, shown](const std::string& value) {
    if (!is_positional && value.starts_with("--")) throw missing_value(shown);
    store_value(argument.store, value == std::string{kEmptyValue} ? "" : value, shown);
  };
  const std::string names = is_positional ? fmt::format("positional{}", app.get_options().size())
                            : argument.letter != 0 ? fmt::format("-{},{}", argument.letter, shown)
                                                   : shown;
  CLI::Option* option = argument.value_name.empty() ? app.add_flag(names) : app.add_option(names);
  option->each(store);
  // Every value is checked, in the order given, and the last one counts.
  if (!is_positional) option->trigger_on_parse();
}

void require_positionals(const CLI::App& app, const Command& command, const std::string& path) {
  const auto options = app.get_options();
  for (size_t i = 0; i < command.arguments.size(); ++i) {
    const Argument& argument = command.arguments[i];
    if (argument.name.empty() && !argument.value_name.starts_with('[') && options[i]->empty()) {
      throw Error(fmt::format("`{}` needs {}", path, argument.value_name));
    }
  }
}

bool takes_more_words(const Command& command) {
  return !command.subcommands.empty() || command.command_line != nullptr;
}

void refuse_unknown(const std::string& word, const Command& command, const std::string& path) {
  if (word == "--") return;
  if (word.size() > 1 && word.starts_with('-')) {
    const std::string name = word.substr(0, word.find('='));
    if (path != "cubake" && name.starts_with("--") && find_option(name.substr(2)) != nullptr) {
      throw Error(fmt::format("there is no option '{}' here; it goes right after `cubake`", name));
    }
    // The value is left out, because it may hold a password.
    throw Error(fmt::format("there is no option '{}'; `{} --help` lists them", name, path));
  }
  if (!takes_more_words(command)) {
    throw Error(fmt::format("`{0}` does not take '{1}'; see `{0} --help`", path, word));
  }
}

}  // namespace

Parsed parse_arguments(const Command& command, const std::string& path, const Words& words) {
  Parsed parsed;
  CLI::App app;
  app.set_help_flag();
  app.allow_extras()->prefix_command(takes_more_words(command));
  for (const Argument& argument : command.arguments) add_argument(app, argument);
  const CLI::Option* help = app.add_flag("-h,--help");

  Words reversed;
  for (auto word = words.rbegin(); word != words.rend(); ++word) {
    reversed.push_back(spelled_for_cli11(command, *word));
  }
  try {
    app.parse(std::move(reversed));
  } catch (const CLI::ArgumentMismatch&) {
    throw missing_value(words.back());
  } catch (const CLI::Error& error) {
    throw Error(error.what());
  }
  parsed.wants_help = !help->empty();
  if (parsed.wants_help) return parsed;

  const Words left = app.remaining();
  if (!takes_more_words(command)) {
    for (const std::string& word : left) refuse_unknown(word, command, path);
    require_positionals(app, command, path);
  } else if (!left.empty()) {
    refuse_unknown(left.front(), command, path);
    parsed.rest.assign(words.end() - static_cast<std::ptrdiff_t>(left.size()), words.end());
  }
  return parsed;
}

}  // namespace cubake::cli
