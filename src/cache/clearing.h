#pragma once
// Counts and removes what lies in a cache folder. Only what is placed and named as cubake's own is
// touched, and no link is followed.

#include <string>

#include "cache/parts.h"
#include "cache/store/folder_store.h"
#include "support/text.h"

namespace cubake {

/// The libraries or the precompiled headers, of every version.
Holdings count_in_cache(const std::string& cache_dir, CachePart::Kind kind);

struct Clearing {
  Holdings removed;  ///< The compile results that were removed.
  Words left;        ///< The files and folders that could not be removed, or not be looked into.
};

/// Removes all that any version of cubake stored there, and adds the outcome to `clearing`.
void clear_cache(const std::string& cache_dir, Clearing& clearing);

}  // namespace cubake
