#include "cli/help.h"

#include <fmt/format.h>

#include <cctype>

#include "support/table.h"

namespace cubake::cli {
namespace {

constexpr size_t kLabelWidth = 21;
constexpr size_t kHelpWidth = 80;

std::string help_row(std::string_view label, std::string_view help) {
  const std::string indent(2 + kLabelWidth, ' ');
  std::string text = fmt::format("  {:<{}}", label, kLabelWidth);
  if (label.size() + 2 > kLabelWidth) text += "\n" + indent;
  return text + join(wrap_text(help, kHelpWidth - indent.size()), "\n" + indent) + "\n";
}

}  // namespace

std::string as_sentence(std::string_view phrase) {
  std::string text = fmt::format("{}.", phrase);
  text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

std::string label_of(const Argument& argument) {
  Words parts;
  if (argument.letter != 0) parts.push_back(fmt::format("-{},", argument.letter));
  if (!argument.name.empty()) parts.push_back(argument.flag());
  if (!argument.value_name.empty()) parts.emplace_back(argument.value_name);
  return join(parts, " ");
}

std::string usage_of(const Command& command, const std::string& path) {
  bool has_options = false;
  std::string positionals = command.command_line          ? " PROGRAM..."
                            : command.subcommands.empty() ? ""
                                                          : " COMMAND";
  for (const Argument& argument : command.arguments) {
    has_options |= !argument.name.empty();
    if (argument.name.empty()) positionals += " " + label_of(argument);
  }
  return path + (has_options ? " [OPTIONS]" : "") + positionals;
}

std::string help_text(const Command& command, const std::string& path) {
  std::string text = join(wrap_text(as_sentence(command.summary), kHelpWidth), "\n");
  text += "\n\nUsage:\n";
  if (path == "cubake") {
    text += "  cubake [OPTIONS] [--] PROGRAM...   run pip, uv, python, cmake, make, nvcc...\n";
  }
  text += "  " + usage_of(command, path) + "\n";
  if (!command.subcommands.empty()) text += "\nCommands:\n";
  for (const Command& below : command.subcommands) text += help_row(below.name, below.summary);
  text += "\nOptions:\n";
  for (const Argument& argument : command.arguments) {
    std::string help(argument.help);
    if (!argument.default_text.empty())
      help += fmt::format(" (default: {})", argument.default_text);
    text += help_row(label_of(argument), help);
  }
  text += help_row("-h, --help", "show this help");
  return command.details.empty() ? text : fmt::format("{}\n{}", text, command.details);
}

}  // namespace cubake::cli
