#pragma once
// Counts and removes what lies in a cache folder. Only what is placed and named as cubake's own is
// touched, and no link is followed.

#include <string>

#include "cache/parts.h"
#include "cache/store/folder_store.h"

namespace cubake {

/// The libraries or the precompiled headers, of every version.
Holdings count_in_cache(const std::string& cache_dir, CachePart::Kind kind);
/// Removes all that any version of cubake stored there, and returns the results among it.
Holdings clear_cache(const std::string& cache_dir);

}  // namespace cubake
