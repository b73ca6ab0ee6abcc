#pragma once

#include <optional>
#include <string_view>

#include "plan/step.h"
#include "run/accesses.h"

namespace cubake {

/// What the events of a watch log say about `step`. Nothing if they are damaged, or do not show
/// both the reading of its input and the writing of its output: then some program went unwatched.
std::optional<Accesses> read_watch_log(std::string_view bytes, const Step& step,
                                       bool failed = false);

}  // namespace cubake
