#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/environment.h"
#include "support/units.h"

namespace cubake {

/// This is part of cache keys. Raise it when an earlier shortcut may have stored wrong results.
constexpr int kShortcutsVersion = 2;

/// What the user chose, by flag, variable or configuration file.
struct Settings {
  std::optional<unsigned> jobs;
  bool jobs_from_max_jobs = false;  ///< `jobs` is the MAX_JOBS that the user launched with.
  std::optional<Bytes> memory;
  std::string arch;  ///< As typed; empty keeps every target.
  bool lazy = false;
  std::string toolkit = "auto";  ///< Or "installed", or an absolute path.
  std::string cache_dir;         ///< Absolute. Also holds the history and the last build's record.
  Bytes cache_size = 20 * kGiB;
  bool cache = true;
  std::string remote_cache;  ///< As typed, so it may hold a password.
  bool remote_read_only = false;
  std::string base_dir;         ///< Absolute, with no slash at its end; empty for none.
  std::string base_dir_origin;  ///< The flag, the variable or the file's key that gave it.
  bool exact_paths = false;
  bool shortcuts = true;
  bool verify = false;
  bool quiet = false;              ///< No progress and no closing lines.
  bool warns_while_quiet = false;  ///< The closing lines that are warnings are printed even so.
  std::string summary;
  std::string compile_commands;  ///< Absolute; empty writes none.
  std::string debug_dir;         ///< Absolute; empty keeps nothing.
  std::string cluster;           ///< "ray", or empty for none.
};

/// The options of the command line in their order, each as its name in the table and its value.
using Flags = std::vector<std::pair<std::string, std::string>>;

/// A flag beats a variable, then come MAX_JOBS, the pyproject.toml of the folder `project`, if one
/// is given, and the configuration file. Throws Error with one line that names the bad value and
/// where it came from.
Settings read_settings(const Environment& env, const Flags& flags = {},
                       const std::string& project = "");
/// Where cubake keeps what is not a cache. Empty if there is no home folder.
std::string data_folder(const Environment& env);
/// Where the cache is if the user names no folder. Empty if there is no home folder.
std::string default_cache_folder(const Environment& env);

}  // namespace cubake
