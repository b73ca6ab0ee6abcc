#pragma once

#include <memory>
#include <string>

#include "cache/cache.h"

namespace cubake {

/// Finds nothing, keeps nothing and leaves steps as they are. `reason` is its reason for missing.
std::unique_ptr<Cache> make_no_cache(std::string reason, bool is_problem = false);

}  // namespace cubake
