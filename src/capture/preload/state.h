#pragma once
// What the library learns when it is loaded. A program may clear its environment later.

#include <spawn.h>

#include <climits>
#include <cstdio>
#include <cstring>
#include <initializer_list>
#include <string_view>

namespace cubake {

using Strings = char* const*;

/// Writes the parts and a null at `out`, and returns the place after that null.
inline char* concatenate(char* out, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    for (const char c : part) *out++ = c;
  }
  *out = '\0';
  return out + 1;
}

/// Null if `entry` sets another variable.
inline const char* value_in(std::string_view entry, std::string_view name) {
  const bool sets = entry.starts_with(name) && entry.data()[name.size()] == '=';
  return sets ? entry.data() + name.size() + 1 : nullptr;
}

/// Like getenv, which some programs (bash) replace with one that allocates.
const char* variable_value(std::string_view name);

/// A path, or a variable that holds one.
class FixedText {
 public:
  /// False, and no change, if the parts are too long.
  bool assign(std::initializer_list<std::string_view> parts) {
    size_t size = 0;
    for (const std::string_view part : parts) size += part.size();
    if (size >= sizeof bytes_) return false;
    concatenate(bytes_, parts);
    return true;
  }
  const char* c_str() const { return bytes_; }
  std::string_view view() const { return bytes_; }
  bool empty() const { return bytes_[0] == '\0'; }

 private:
  char bytes_[PATH_MAX] = {};
};

struct PreloadState {
  using Exec = int (*)(const char*, Strings, Strings);
  using Spawn = decltype(&::posix_spawn);

  /// libc's own functions, which this library overrides.
  Exec execve = nullptr;
  Exec execvpe = nullptr;
  int (*fexecve)(int, Strings, Strings) = nullptr;
  Spawn posix_spawn = nullptr;
  Spawn posix_spawnp = nullptr;
  int (*system)(const char*) = nullptr;
  FILE* (*popen)(const char*, const char*) = nullptr;

  bool active = false;  ///< False outside a launch, and in cubake's own programs.
  bool in_ninja = false;

  FixedText folder;
  FixedText helpers;
  FixedText context;
  FixedText look_ahead;  ///< Empty in the look-ahead process itself, which sets the variable after
                         ///< it has started.
  FixedText library;
  FixedText client;
  FixedText hook;
};

const PreloadState& preload_state();

}  // namespace cubake
