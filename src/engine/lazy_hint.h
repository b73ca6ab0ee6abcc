#pragma once
// What `--lazy` would save in a build that runs without it.

#include <optional>
#include <string>

#include "report/reporter.h"

namespace cubake {

/// A line for the user, if the build is long and its kernels take most of its time so far.
std::optional<std::string> lazy_hint(const BuildRecord& record, const Progress& progress);

}  // namespace cubake
