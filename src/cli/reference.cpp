#include "cli/reference.h"

#include <fmt/format.h>

#include "cli/help.h"
#include "config/options.h"
#include "support/text.h"

namespace cubake::cli {
namespace {

std::string_view default_of(const Argument& argument) {
  if (!argument.default_text.empty()) return argument.default_text;
  return argument.value_name.empty() ? "off" : "none";
}

std::string commands_table(const Command& root) {
  std::string text = R"(| Command | Meaning |
|---|---|
| `cubake [OPTIONS] [--] PROGRAM...` | Run a program, such as pip or cmake, and speed up its compiles. |
)";
  for_each_command(root, "cubake", [&](const Command& command, const std::string& path) {
    if (!command.run) return;
    text += fmt::format("| `{}` | {} |\n", usage_of(command, path), as_sentence(command.summary));
  });
  return text;
}

std::string settings_table(const Command& root) {
  std::string text = "| Flag | Variable | Key | Meaning | Default |\n|---|---|---|---|---|\n";
  for (const Argument& argument : root.arguments) {
    const Option* option = find_option(argument.name);
    if (option == nullptr) continue;
    text += fmt::format("| `{}` | `{}` | `{}` | {} | {} |\n", label_of(argument),
                        option->variable(), replace_all(option->name, "-", "_"),
                        as_sentence(argument.help), default_of(argument));
  }
  return text;
}

std::string arguments_table(const Command& command) {
  std::string text = "| Argument | Meaning | Default |\n|---|---|---|\n";
  for (const Argument& argument : command.arguments) {
    text += fmt::format("| `{}` | {} | {} |\n", label_of(argument), as_sentence(argument.help),
                        default_of(argument));
  }
  return text;
}

}  // namespace

std::string reference_text(const Command& root) {
  std::string text = commands_table(root) + "\n### Options of `cubake`\n\n" + settings_table(root);
  for_each_command(root, "cubake", [&](const Command& command, const std::string& path) {
    if (&command == &root || command.arguments.empty()) return;
    text += fmt::format("\n### Options of `{}`\n\n{}", path, arguments_table(command));
  });
  return text;
}

}  // namespace cubake::cli
