#pragma once

#include <string>
#include <string_view>

namespace cubake {

/// Whether a make that reads this text is known to look at `output` again in a later run, and to
/// remake it if it is older than its source. That takes a rule for it, and no way to lose the file
/// while keeping what was made from it.
bool remakes_old_output(std::string_view makefile, std::string_view output);

}  // namespace cubake
