#include "config/invocation.h"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include "config/config_file.h"
#include "config/options.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

void apply_option(const Option& option, Settings& settings, std::string_view value,
                  std::string_view origin) {
  try {
    option.apply(settings, value);
  } catch (const Error& wanted) {
    throw Error(fmt::format("{} is '{}', but should be {}", origin, value, wanted.what()));
  }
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

const Option& option_of_flag(std::string_view flag) {
  for (const Option& option : all_options()) {
    if (flag.starts_with("--") ? flag.substr(2) == option.name : flag[1] == option.letter) {
      return option;
    }
  }
  throw Error(fmt::format("there is no option '{}'; `cubake --help` lists them", flag));
}

// Returns how many arguments the flag at `index` took.
size_t read_flag(Settings& settings, const Words& arguments, size_t index) {
  const std::string_view word = arguments[index];
  const size_t end = word.starts_with("--") ? std::min(word.find('='), word.size()) : 2;
  const std::string_view flag = word.substr(0, end);
  const Option& option = option_of_flag(flag);
  if (end < word.size()) {
    apply_option(option, settings, word.substr(word[end] == '=' ? end + 1 : end), flag);
    return 1;
  }
  if (option.value_name.empty()) {
    option.apply(settings, "true");
    return 1;
  }
  if (index + 1 == arguments.size()) throw Error(fmt::format("{} needs a value", flag));
  apply_option(option, settings, arguments[index + 1], flag);
  return 2;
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

Invocation read_invocation(const Words& arguments, const Environment& env) {
  Invocation invocation;
  Settings& settings = invocation.settings;
  settings.cache_dir = default_cache_folder(env);
  read_configuration(settings, env);
  read_variables(settings, env);

  size_t next = 0;
  while (next < arguments.size() && arguments[next].size() > 1 && arguments[next][0] == '-' &&
         !is_one_of(arguments[next], {"--", "-h", "--help", "--version"})) {
    next += read_flag(settings, arguments, next);
  }
  invocation.is_plain = next < arguments.size() && arguments[next] == "--";
  invocation.words.assign(arguments.begin() + next + (invocation.is_plain ? 1 : 0),
                          arguments.end());

  if (settings.cache_dir.empty()) {
    throw Error("HOME is not set, so there is no place for the cache; give --cache-dir");
  }
  settings.cache_dir = absolute_setting(settings.cache_dir, env);
  settings.summary = absolute_setting(settings.summary, env);
  settings.debug_dir = absolute_setting(settings.debug_dir, env);
  // The plain command embeds real paths, so only then can the two objects be equal.
  settings.exact_paths |= settings.verify;
  return invocation;
}

}  // namespace cubake
