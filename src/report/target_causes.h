#pragma once
// An error in the code for one GPU target, of a file that is otherwise sound.

#include "report/causes.h"

namespace cubake {

std::optional<Cause> cause_in_one_target(const BuildRecord& record, const CommandRecord& command,
                                         std::string_view first_error);

}  // namespace cubake
