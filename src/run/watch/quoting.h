#pragma once
// gcc quotes a source line in a message by opening the file that a line marker names. If that name
// is not the real one, the watching library opens the real file in its place.

#include "run/watch/log_format.h"
#include "support/environment.h"

namespace cubake {

/// Names that start with `marked` then start with `real`. Of several, the last one added counts.
inline Environment quoting_from(const Environment& env, const std::string& marked,
                                const std::string& real) {
  if (contains(marked + real, "\n")) return env;
  return env.with(kQuotingVariable, marked + '\n' + real + '\n' + env.get(kQuotingVariable));
}

}  // namespace cubake
