#include "capture/client/unwrap.h"

#include "capture/roles.h"
#include "support/files.h"
#include "support/units.h"

namespace cubake {
namespace {

bool is_cache_link(const std::string& program) {
  return is_compiler_cache_name(real_path(program).value_or(""));
}

// `path` without the folders where `name` is a link to a cache.
std::string path_without_cache_links(std::string_view name, const Command& command) {
  const std::string path = command.env.get("PATH");
  Words kept;
  for (const std::string_view folder : split(path, ':')) {
    if (!is_cache_link(join_path(command.cwd, join_path(folder, name)))) {
      kept.emplace_back(folder);
    }
  }
  return join(kept, ":");
}

// ccache can be set to pick another compiler, to put a program before it, or to shorten its paths.
bool cache_changes_commands(const Command& command) {
  const Environment& env = command.env;
  for (const char* name : {"CCACHE_COMPILER", "CCACHE_CC", "CCACHE_PREFIX", "CCACHE_BASEDIR"}) {
    if (!env.get(name).empty()) return true;
  }
  const auto after_settings =
      std::find_if_not(command.argv.begin() + 1, command.argv.end(), is_cache_preamble);
  std::string settings = join({command.argv.begin() + 1, after_settings}, "\n");
  const std::string home = env.get("HOME");
  const std::string config(env.find("XDG_CONFIG_HOME").value_or(home + "/.config"));
  for (const std::string& path :
       {env.get("CCACHE_CONFIGPATH"), env.get("CCACHE_DIR") + "/ccache.conf",
        home + "/.ccache/ccache.conf", config + "/ccache/ccache.conf",
        std::string("/etc/ccache.conf")}) {
    settings += '\n' + try_read_file(join_path(command.cwd, path), kMiB).value_or("");
  }
  return std::ranges::any_of(split_fields(settings, "\n"), [](std::string_view line) {
    const std::vector<std::string_view> words = split_fields(line, " \t\r=");
    return words.size() > 1 && is_one_of(words[0], {"compiler", "prefix_command", "base_dir"});
  });
}

bool drop_cache_in_front(Command& command) {
  Words& argv = command.argv;
  argv.erase(argv.begin(), std::find_if_not(argv.begin() + 1, argv.end(), is_cache_preamble));
  if (argv.empty()) return false;
  const auto program = find_program(argv[0], command.env.get("PATH"), command.cwd);
  command.program = program.value_or("");
  return program.has_value();
}

bool skip_cache_link(Command& command) {
  const std::string name(base_name(command.program));
  const std::string own_path = command.env.get("CCACHE_PATH");
  const auto program = find_program(
      name, own_path.empty() ? path_without_cache_links(name, command) : own_path, command.cwd);
  if (!program || is_cache_link(*program)) return false;
  // gcc finds its own folder from argv[0].
  command.program = command.argv[0] = *program;
  return true;
}

// Distributions install nvcc behind a script whose one command is `exec /path/nvcc "$@"`. Some
// users put a cache into that line.
std::optional<Command> behind_forwarding_script(Command command) {
  constexpr std::uint64_t kLargestScript = 4096;
  const std::string script = try_read_file(command.program, kLargestScript).value_or("");
  const std::vector<std::string_view> lines = split_fields(script, "\n");
  if (lines.empty() || !is_one_of(lines[0], {"#!/bin/sh", "#!/bin/bash", "#!/usr/bin/env bash"})) {
    return std::nullopt;
  }
  std::vector<std::string_view> commands;
  std::ranges::copy_if(lines, std::back_inserter(commands),
                       [](std::string_view line) { return !line.starts_with('#'); });
  const auto words = split_fields(commands.size() == 1 ? commands[0] : "", " ");
  if (words.size() < 3 || words.front() != "exec" || words.back() != "\"$@\"") return std::nullopt;
  const Words call(words.begin() + 1, words.end() - 1);
  const std::string& target = call.back();
  if (shell_join(call) != join(call, " ") || !target.starts_with('/') ||
      !is_compiler_name(target) || !is_executable(target) || is_cache_link(target)) {
    return std::nullopt;
  }
  if (call.size() > 1) {
    const bool is_cache = call.size() == 2 && is_compiler_cache_name(call[0]) &&
                          find_program(call[0], command.env.get("PATH"), command.cwd);
    if (!is_cache || cache_changes_commands(command)) return std::nullopt;
    std::erase(command.argv, "--ccache-skip");
  }
  command.program = command.argv[0] = target;
  return command;
}

// nvcc finds its host compiler on PATH.
void hide_cache_links_from_nvcc(Command& command) {
  const auto host = find_program("gcc", command.env.get("PATH"), command.cwd);
  if (!host || !is_cache_link(*host)) return;
  const std::string path = path_without_cache_links("gcc", command);
  if (find_program("gcc", path, command.cwd)) command.env = command.env.with("PATH", path);
}

}  // namespace

std::optional<Command> without_compiler_cache(Command command) {
  const bool in_front = is_compiler_cache_name(command.program);
  if ((in_front || is_cache_link(command.program)) && cache_changes_commands(command)) {
    return std::nullopt;
  }
  if (in_front && !drop_cache_in_front(command)) return std::nullopt;
  const bool is_link = is_cache_link(command.program);
  if (is_link && !skip_cache_link(command)) return std::nullopt;
  if (in_front || is_link) std::erase(command.argv, "--ccache-skip");
  command = behind_forwarding_script(command).value_or(command);
  if (unversioned_name(command.program) == "nvcc") hide_cache_links_from_nvcc(command);
  return command;
}

}  // namespace cubake
