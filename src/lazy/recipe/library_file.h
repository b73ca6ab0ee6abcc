#pragma once
// The lazy sections of a library, a program or an object on disk. These functions throw Error.

#include <functional>
#include <string>
#include <string_view>

namespace cubake::lazy {

/// The records of the file's recipes and chunks. Empty if it has none.
std::string read_recipe_sections(const std::string& path);
/// The records that `finish` has stored. Empty if there are none.
std::string read_kernel_section(const std::string& path);

/// Gives the stored records to `update`, and stores what it returns. The file is replaced by a
/// copy, so programs that use it are not disturbed. It keeps its mode and its date.
void update_kernel_section(const std::string& path,
                           const std::function<std::string(std::string_view)>& update);

}  // namespace cubake::lazy
