#pragma once
// The state of the files that a compile looked at, kept in a file until the build asks for its
// result: a large package has hundreds of these at once, each with thousands of paths.

#include <optional>
#include <string>

#include "plan/compile.h"
#include "run/accesses.h"

namespace cubake {

void write_input_stamp(const std::string& path, const Compile& compile, const Accesses& accesses);
/// The first path that was read and has changed, or that was absent and no longer is. Without a
/// stamp, it is "an unknown input".
std::optional<std::string> first_changed_input(const std::string& path, const std::string& cwd);

}  // namespace cubake
