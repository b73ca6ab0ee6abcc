#pragma once

#include <string>

#include "config/settings.h"
#include "support/files.h"

namespace cubake {

/// Where the cache keeps its files. The names of its folders carry the version of their formats.
struct CacheLayout {
  explicit CacheLayout(const Settings& settings)
      : folder(join_path(settings.cache_dir, "compiles-v1")),
        digests(join_path(folder, "digests")),
        claims(join_path(folder, "claims")),
        usage(join_path(folder, "usage")),
        libraries(join_path(settings.cache_dir, "libraries/v2")),
        headers(join_path(settings.cache_dir, "headers-v1")) {}

  std::string folder;
  std::string digests;
  std::string claims;
  std::string usage;
  std::string libraries;  ///< Written by `cubake.load`.
  std::string headers;    ///< Precompiled ones, for sources that are being edited.
};

}  // namespace cubake
