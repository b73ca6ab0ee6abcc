#include "load/flags.h"

#include <fmt/format.h>

#include "support/error.h"
#include "support/process.h"

namespace cubake::load {
namespace {

constexpr std::string_view kLettersOfNinjaNames =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";

bool shell_only_splits(std::string_view line) {
  return line.find_first_not_of(std::string(kLettersOfNinjaNames) + " \t+=,./:@%") == line.npos;
}

// Takes `name` or `{name}` from the front of `text`.
std::string_view take_variable(std::string_view& text) {
  const size_t braces = text.starts_with('{') ? 1 : 0;
  const size_t end = std::min(
      text.find_first_not_of(std::string(kLettersOfNinjaNames).append(braces, '.'), braces),
      text.size());
  if (end == braces || (braces == 1 && !text.substr(end).starts_with('}'))) {
    throw Error("ninja takes `$` for the start of a variable; write `$$` for the shell's");
  }
  const std::string_view name = text.substr(braces, end - braces);
  text.remove_prefix(end + braces);
  return name;
}

}  // namespace

std::string as_ninja_reads(std::string_view value) {
  std::string line;
  while (!value.empty()) {
    const char letter = value.front();
    value.remove_prefix(1);
    if (letter == '\n' || letter == '\r') throw Error("a flag cannot hold a line break");
    if (letter != '$') {
      line += letter;
    } else if (starts_with_any(value, {"$", " ", ":"})) {
      line += value.front();
      value.remove_prefix(1);
    } else if (value.starts_with('\n')) {
      value.remove_prefix(std::min(value.find_first_not_of(' ', 1), value.size()));
    } else if (const std::string_view name = take_variable(value);
               is_one_of(name, {"cxx", "nvcc", "cflags", "cuda_cflags"})) {
      // Every other variable is empty in torch's file.
      throw Error(fmt::format("${} is a variable of torch's own build.ninja", name));
    }
  }
  return line;
}

Words expand_flags(std::string_view argument, std::string_view flags, const std::string& cwd,
                   const Environment& env) {
  try {
    const std::string line = as_ninja_reads(flags);
    if (shell_only_splits(line)) {
      const auto words = split_fields(line);
      return {words.begin(), words.end()};
    }
    const Outcome shell =
        run_captured({"/bin/sh", {"sh", "-c", "printf '%s\\0' " + line + " end"}, cwd, env});
    const auto words = split(shell.out, '\0');
    if (!shell.status.ok() || words.size() < 2 || words[words.size() - 2] != "end") {
      throw Error(shell.err.empty() ? "the shell does not take them for the words of one command"
                                    : std::string(trim(shell.err)));
    }
    return {words.begin(), words.end() - 2};
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read {}: {}", argument, error.what()));
  }
}

Words values_of(const Words& flags, std::initializer_list<std::string_view> options) {
  Words values;
  for (size_t i = 0; i < flags.size(); ++i) {
    for (const std::string_view option : options) {
      if (!flags[i].starts_with(option)) continue;
      const std::string rest = flags[i].substr(option.size());
      if (!rest.empty()) {
        values.push_back(rest.substr(rest.starts_with('=') ? 1 : 0));
      } else if (i + 1 < flags.size()) {
        values.push_back(flags[i + 1]);
      }
    }
  }
  return values;
}

}  // namespace cubake::load
