// Each script walks the words before the cursor to find the command that is being typed, such as
// "cubake cache". Once a user's program starts, it hands over to that program's own completion.

#include "cli/completion.h"

#include <fmt/format.h>

#include "support/text.h"

namespace cubake::cli {
namespace {

constexpr std::string_view kBashScript = R"script(_cubake() {{
  local i at=cubake flags names word=${{COMP_WORDS[COMP_CWORD]}}
  for ((i = 1; i < COMP_CWORD; i++)); do
    case "$at ${{COMP_WORDS[i]}}" in
      {with_values}) ((++i == COMP_CWORD)) && return ;;
      {commands}) at="$at ${{COMP_WORDS[i]}}" ;;
      'cubake -'*) ;;
      *) [[ $at == cubake ]] || continue
         declare -F _command_offset >/dev/null && _command_offset "$i"; return ;;
    esac
  done
  case $at in
{cases}  esac
  if [[ $word == -* ]]; then
    COMPREPLY=($(compgen -W "$flags" -- "$word"))
  elif [[ $at == cubake ]]; then
    COMPREPLY=($(compgen -W "$names" -c -- "$word"))
  else
    COMPREPLY=($(compgen -W "$names" -- "$word"))
  fi
}}
complete -o default -F _cubake cubake
)script";

constexpr std::string_view kFishScript = R"script(function __cubake_at
  set -l at cubake
  set -l words (commandline -opc)[2..]
  while set -q words[1]
    if contains -- "$at $words[1]" {with_values}
      set -e words[1]
    else if contains -- "$at $words[1]" {commands}
      set at "$at $words[1]"
    else if test "$at" = cubake; and not string match -q -- '-*' $words[1]
      set at program
      break
    end
    set -e words[1]
  end
  contains -- $at $argv
end
complete -c cubake -n '__cubake_at cubake program' -a '(__fish_complete_subcommand {own_values})'
)script";

Words flags_with_values(const Command& command) {
  Words flags;
  for (const Argument& argument : command.arguments) {
    if (argument.name.empty() || argument.value_name.empty()) continue;
    flags.push_back(argument.flag());
    if (argument.letter != 0) flags.push_back(fmt::format("-{}", argument.letter));
  }
  return flags;
}

// Quoted for a shell, such as 'cubake report --html' and 'cubake cache trim'.
struct Patterns {
  Words with_values;
  Words commands;
};

Patterns patterns_of(const Command& root) {
  Patterns patterns;
  for_each_command(root, "cubake", [&](const Command& command, const std::string& path) {
    if (&command != &root) patterns.commands.push_back(fmt::format("'{}'", path));
    for (const std::string& flag : flags_with_values(command)) {
      patterns.with_values.push_back(fmt::format("'{} {}'", path, flag));
    }
  });
  return patterns;
}

}  // namespace

std::string bash_completion(const Command& root) {
  std::string cases;
  for_each_command(root, "cubake", [&](const Command& command, const std::string& path) {
    Words flags = {"--help"};
    for (const Argument& argument : command.arguments) {
      if (!argument.name.empty()) flags.push_back(argument.flag());
    }
    Words names;
    for (const Command& below : command.subcommands) names.emplace_back(below.name);
    cases += fmt::format("    '{}') flags='{}' names='{}' ;;\n", path, join(flags, " "),
                         join(names, " "));
  });
  const Patterns patterns = patterns_of(root);
  return fmt::format(kBashScript, fmt::arg("with_values", join(patterns.with_values, "|")),
                     fmt::arg("commands", join(patterns.commands, "|")), fmt::arg("cases", cases));
}

std::string zsh_completion(const Command& root) {
  return "autoload -Uz bashcompinit && bashcompinit\n" + bash_completion(root);
}

std::string fish_completion(const Command& root) {
  const Patterns patterns = patterns_of(root);
  std::string script =
      fmt::format(kFishScript, fmt::arg("with_values", join(patterns.with_values, " ")),
                  fmt::arg("commands", join(patterns.commands, " ")),
                  fmt::arg("own_values", join(flags_with_values(root), " ")));
  for_each_command(root, "cubake", [&](const Command& command, const std::string& path) {
    const auto offer = [&](const std::string& what, std::string_view help) {
      script += fmt::format("complete -c cubake -n '__cubake_at \"{}\"' {} -d {}\n", path, what,
                            shell_join({std::string(help)}));
    };
    for (const Argument& argument : command.arguments) {
      if (argument.name.empty()) continue;
      offer(fmt::format("-l {}{}", argument.name, argument.value_name.empty() ? "" : " -r"),
            argument.help);
    }
    for (const Command& below : command.subcommands) {
      offer(fmt::format("-a {}", below.name), below.summary);
    }
  });
  return script;
}

}  // namespace cubake::cli
