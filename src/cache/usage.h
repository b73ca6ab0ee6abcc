#pragma once
// The running totals of a cache, which `cubake cache stats` shows.

#include <cstdint>

#include "config/settings.h"

namespace cubake {

struct Traffic {
  Bytes downloaded = 0;
  Bytes uploaded = 0;
};

struct CacheUsage {
  // Of whole compiles.
  std::uint64_t hits = 0;
  std::uint64_t remote_hits = 0;  ///< They are among the hits.
  std::uint64_t misses = 0;
  std::uint64_t passed_through = 0;
  std::uint64_t saved_ms = 0;  ///< Of CPU time.
  Traffic traffic;
  std::uint64_t last_start_ns = 0;  ///< Of the last build, on the clock that dates files.
};

/// All zero if there is no such file, or a damaged one.
CacheUsage read_usage(const Settings& settings);
/// Does nothing if the cache cannot be written.
void add_usage(const Settings& settings, const CacheUsage& build);

}  // namespace cubake
