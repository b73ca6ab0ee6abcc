#pragma once
// The state of the files that a compile looked at, kept in a file until the build asks for its
// result: a large package has hundreds of these at once, each with thousands of paths.

#include <string>

#include "run/accesses.h"

namespace cubake {

void write_input_stamp(const std::string& path, const Accesses& accesses);
/// Whether what was read is unchanged and what was absent still is. False if there is no stamp.
bool input_stamp_holds(const std::string& path, const std::string& cwd);

}  // namespace cubake
