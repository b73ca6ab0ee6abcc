#pragma once
// The host's code does not depend on the device's. So the host compiler gets its input without the
// device code, and the fatbin goes into the object afterwards. This lies above the cache, which
// then has the host's code after an edit to a kernel.

#include <functional>

#include "config/settings.h"
#include "run/runner.h"
#include "shortcut/late_fatbin/early_host.h"

namespace cubake {

/// Whether the step is a host compile of the known form.
bool takes_fatbin_late(const Step& step);
/// Debug information, sanitizers and `-Wlarger-than` see names and sizes that the code does not
/// need.
bool records_sizes(const Step& step);

/// Runs any step through `run`, which looks in the cache.
StepResult run_with_late_fatbin(const Step& step, const Settings& settings, const EarlyHost& early,
                                StepContext& context,
                                const std::function<StepResult(const Step&)>& run);

}  // namespace cubake
