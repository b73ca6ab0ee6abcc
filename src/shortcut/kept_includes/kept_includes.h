#pragma once
// An edit below the includes leaves their preprocessed text and their macros as they were. Both are
// kept in the cache, under its usual conditions, and gcc then preprocesses only the rest.

#include <functional>

#include "cache/cache.h"
#include "run/runner.h"

namespace cubake {

/// Serves the steps of one compile. It calls `ask_for_keeping` if it found nothing, and keeping
/// would pay but is not this build's job.
std::unique_ptr<Runner> make_kept_includes_runner(Runner& inner, CachedCompile& cache,
                                                  const Settings& settings,
                                                  std::function<void(const Step&)> ask_for_keeping);

}  // namespace cubake
