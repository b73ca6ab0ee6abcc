#pragma once

#include <string>
#include <string_view>

#include "plan/plan.h"
#include "support/units.h"

namespace cubake {

constexpr Seconds kDryRunTimeout = 120;

/// The graph of steps in what `nvcc --dryrun --keep --keep-dir work_folder` printed, made from the
/// files that each line reads and writes. Throws Error on any line that it does not know.
Plan read_dry_run(std::string_view text, const Command& driver, const std::string& source,
                  const std::string& work_folder);

}  // namespace cubake
