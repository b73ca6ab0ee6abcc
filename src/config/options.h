#pragma once
// Every option, once. Its flag, its variable, its key in the configuration file, the help, the
// completion and docs/reference.md all come from this table.

#include <span>
#include <string>
#include <string_view>

#include "config/settings.h"

namespace cubake {

struct Option {
  std::string_view name;        ///< The flag without its dashes.
  std::string_view value_name;  ///< Empty for a switch.
  std::string_view help;
  std::string_view default_text;  ///< Empty if the option is off or unset by default.
  /// Throws Error with what the value should have been. A switch gets a word for yes or no.
  void (*apply)(Settings& settings, std::string_view value);
  char letter = 0;

  /// CUBAKE_CACHE_DIR for `cache-dir`.
  std::string variable() const;
};

std::span<const Option> all_options();
/// Takes `cache-dir`, `cache_dir` and `CACHE_DIR` alike. Null if there is none.
const Option* find_option(std::string_view name);

}  // namespace cubake
