#pragma once
// For preloaded libraries, so it needs no libstdc++.

#include <unistd.h>

#include <cstring>
#include <string_view>

namespace cubake {

/// Like getenv, but no preloaded hook sees the call, and it works before dlsym does.
inline char* find_variable(std::string_view name) {
  const size_t size = name.size();
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (std::strncmp(*entry, name.data(), size) == 0 && (*entry)[size] == '=')
      return *entry + size + 1;
  }
  return nullptr;
}

}  // namespace cubake
