#include "config/settings.h"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <filesystem>

#include "config/config_file.h"
#include "config/options.h"
#include "config/values.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

void apply_option(const Option& option, Settings& settings, std::string_view value,
                  std::string_view origin) {
  store_value([&](std::string_view text) { option.apply(settings, text); }, value, origin);
  if (option.name == "base-dir") settings.base_dir_origin = origin;
}

std::string home_folder(const Environment& env) {
  if (!env.get("HOME").empty()) return env.get("HOME");
  const passwd* user = ::getpwuid(::getuid());
  return user != nullptr ? user->pw_dir : "";
}

// Empty if there is no home folder.
std::string xdg_folder(const Environment& env, std::string_view variable, std::string_view usual) {
  if (env.get(variable).starts_with('/')) return join_path(env.get(variable), "cubake");
  const std::string home = home_folder(env);
  return home.empty() ? "" : join_path(join_path(home, usual), "cubake");
}

void read_configuration(Settings& settings, const Environment& env) {
  const std::string folder = xdg_folder(env, "XDG_CONFIG_HOME", ".config");
  if (folder.empty()) return;
  const std::string path = join_path(folder, "cubake.toml");
  for (const auto& [key, value] : read_config_file(path)) {
    const Option* option = find_option(key);
    if (option == nullptr) throw Error(fmt::format("{}: there is no option '{}'", path, key));
    apply_option(*option, settings, value, fmt::format("{}: {}", path, key));
  }
}

// A cloned repository must not choose where code comes from or goes, or which files are written.
bool may_project_set(const Option& option) {
  return is_one_of(option.name, {"jobs", "memory", "arch", "lazy", "base-dir", "no-cache",
                                 "exact-paths", "no-shortcuts", "verify", "quiet"});
}

void read_project(Settings& settings, const std::string& folder) {
  const std::string path = join_path(folder, "pyproject.toml");
  for (const auto& [key, value] : read_project_table(path)) {
    const Option* option = find_option(key);
    if (option == nullptr)
      throw Error(fmt::format("{}: [tool.cubake] has no option '{}'", path, key));
    if (!may_project_set(*option)) {
      throw Error(fmt::format("{}: a project may not set {}; give it as {} or in cubake.toml", path,
                              key, option->variable()));
    }
    apply_option(*option, settings, value, fmt::format("{}: {}", path, key));
  }
}

void read_variables(Settings& settings, const Environment& env) {
  // MAX_JOBS is torch's, which ignores a value that is not a number.
  if (const auto jobs = parse_number<unsigned>(trim(env.get("MAX_JOBS"))); jobs && *jobs > 0) {
    settings.jobs = jobs;
    settings.jobs_from_max_jobs = true;
  }
  for (const Option& option : all_options()) {
    const std::string value = env.get(option.variable());
    if (!trim(value).empty()) apply_option(option, settings, value, option.variable());
  }
}

// No shell expands `~` in a configuration file, or after `--flag=`.
std::string absolute_setting(const std::string& path, const Environment& env) {
  if (path.empty() || path.starts_with('/')) return path;
  if (path == "~" || path.starts_with("~/")) return home_folder(env) + path.substr(1);
  return join_path(current_folder(), path);
}

}  // namespace

std::string default_cache_folder(const Environment& env) {
  return xdg_folder(env, "XDG_CACHE_HOME", ".cache");
}

std::string data_folder(const Environment& env) {
  return xdg_folder(env, "XDG_DATA_HOME", ".local/share");
}

Settings read_settings(const Environment& env, const Flags& flags, const std::string& project) {
  Settings settings;
  settings.cache_dir = default_cache_folder(env);
  read_configuration(settings, env);
  if (!project.empty()) read_project(settings, project);
  read_variables(settings, env);
  for (const auto& [name, value] : flags) {
    apply_option(*find_option(name), settings, value, "--" + name);
  }

  if (settings.cache_dir.empty()) {
    throw Error("HOME is not set, so there is no place for the cache; give --cache-dir");
  }
  settings.cache_dir = absolute_setting(settings.cache_dir, env);
  settings.summary = absolute_setting(settings.summary, env);
  if (!is_one_of(settings.toolkit, {"auto", "installed"}))
    settings.toolkit = absolute_setting(settings.toolkit, env);
  settings.compile_commands = absolute_setting(settings.compile_commands, env);
  settings.debug_dir = absolute_setting(settings.debug_dir, env);
  if (!settings.base_dir.empty()) {
    // Commands spell the current folder as the shell does.
    const std::string pwd = env.get("PWD");
    if (!settings.base_dir.starts_with('~') && pwd.starts_with('/') &&
        !contains(settings.base_dir, "..") && real_path(pwd) == real_path(".")) {
      settings.base_dir = join_path(pwd, settings.base_dir);
    }
    const std::filesystem::path folder(absolute_setting(settings.base_dir, env) + "/.");
    settings.base_dir = folder.lexically_normal().parent_path();
  }
  // The plain command embeds real paths, so only then can the two objects be equal.
  settings.exact_paths |= settings.verify;
  return settings;
}

}  // namespace cubake
