#pragma once

#include "config/settings.h"

namespace cubake {

enum class CacheAction { kStats, kVerify, kTrim, kClear };

/// `cubake cache ACTION`. Returns the exit status.
int cache_command(const Settings& settings, CacheAction action);

/// `cubake cache stats --json`.
int stats_json_command(const Settings& settings);

}  // namespace cubake
