#pragma once
// From a request to a library: find it, or else build it.

#include "load/request.h"
#include "support/environment.h"

namespace cubake::load {

/// Tells the caller the library. Throws Error if there is none to be had.
void serve(const Request& request, const Environment& env);

}  // namespace cubake::load
