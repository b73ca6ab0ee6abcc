#pragma once
// What cubake stores is its owner's alone, whatever the umask. The exception is a *team folder*,
// one that is setgid and that its group may write to. New files there get the folder's permissions.

#include <string>
#include <string_view>

#include "support/fd.h"

namespace cubake {

/// The permissions that a folder should have at `path`.
unsigned private_folder_mode(const std::string& path);
/// The permissions that a file should have at `path`.
unsigned private_file_mode(const std::string& path);

/// Also makes the missing folders above it. Throws Error.
void make_private_folders(const std::string& path);
/// Readers see the old file or the new one. Throws Error.
void write_private_file(const std::string& path, std::string_view bytes);
/// For reading and writing; it is made if it is missing. Does not follow a link.
Fd open_private_file(const std::string& path);

}  // namespace cubake
