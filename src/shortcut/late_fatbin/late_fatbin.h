#pragma once
// The host's code does not depend on the device's. So the host compiler gets its input without the
// device code, and the fatbin goes into the object afterwards. This lies above the cache, which
// then has the host's code after an edit to a kernel.

#include <functional>

#include "config/settings.h"
#include "run/runner.h"

namespace cubake {

/// Runs any step through `run`, which looks in the cache.
StepResult run_with_late_fatbin(const Step& step, const Settings& settings, StepContext& context,
                                const std::function<StepResult(const Step&)>& run);

}  // namespace cubake
