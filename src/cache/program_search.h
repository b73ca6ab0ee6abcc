#pragma once

#include "plan/compile.h"
#include "plan/step.h"
#include "run/accesses.h"

namespace cubake {

/// A driver may put its own folders first on a step's PATH, where a new `gcc` or `as` would take
/// over. This lists the places at which the step's `programs` have to stay absent.
Accesses accesses_of_search(const Compile& compile, const Step& step, const Words& programs);

}  // namespace cubake
