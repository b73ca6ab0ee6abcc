#pragma once
// Tells when the object of a C or C++ file does not depend on where its checkout is. nvcc's always
// does, since it names things after the source's path.

#include <string>

#include "plan/compile.h"

namespace cubake {

/// The top folder of the command's own files. Empty if the command does not name it, or if its
/// options put that folder into the object.
std::string portable_checkout_of(const Compile& compile);

/// Whether one of the files, or the current folder, has a path that only starts like the
/// checkout's. A prefix map renames it too.
bool has_namesake(const std::string& checkout, const Command& command, const Words& files);

/// Whether the code cannot learn the path of that checkout, as through `__FILE__`. This may run the
/// preprocessor.
bool is_code_free_of(const std::string& checkout, const Compile& compile);

}  // namespace cubake
