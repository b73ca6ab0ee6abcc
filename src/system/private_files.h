#pragma once
// What cubake stores is its owner's alone, whatever the umask. The exception is a *team folder*,
// one whose group may write to it, and that has the setgid bit or a group other than its owner's.
// What the group's members store there is open to that group.

#include <string>
#include <string_view>

#include "support/fd.h"

namespace cubake {

/// Whether another user has put it into a folder that is open to them, but not as a team folder.
bool is_from_stranger(const std::string& path);

/// The permissions that a folder should have at `path`.
unsigned private_folder_mode(const std::string& path);
/// The permissions that a file should have at `path`.
unsigned private_file_mode(const std::string& path);

/// Gives a new file or folder this mode and, if that opens it to a group, the group of its parent.
void share_like_parent(const std::string& path, unsigned mode);

/// Also makes the missing folders above it. Throws Error.
void make_private_folders(const std::string& path);
/// Readers see the old file or the new one. Throws Error.
void write_private_file(const std::string& path, std::string_view bytes);
/// For reading and writing; it is made if it is missing. Does not follow a link.
Fd open_private_file(const std::string& path);

}  // namespace cubake
