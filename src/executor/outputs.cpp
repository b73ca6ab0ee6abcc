#include "executor/outputs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

constexpr std::string_view kPlaceholder = "cubake: an output of an earlier build\n";

bool is_placeholder(const std::string& staged) {
  return try_read_file(staged, kPlaceholder.size()) == kPlaceholder;
}

void require_written(const std::string& staged) {
  if (is_placeholder(staged)) throw Error("the compiler did not write all its outputs");
}

// A file that is renamed into a folder does not take on its group or its default ACL.
bool hands_down_permissions(const std::string& folder) {
  struct stat info {};
  return (::stat(folder.c_str(), &info) == 0 && (info.st_mode & S_ISGID) != 0) ||
         ::getxattr(folder.c_str(), "system.posix_acl_default", nullptr, 0) > 0;
}

}  // namespace

void write_placeholder(const std::string& staged) {
  ::unlink(staged.c_str());
  write_file(staged, kPlaceholder);
}

void publish_object(const std::string& staged, const std::string& destination, unsigned umask,
                    bool replaces_empty_file) {
  require_written(staged);
  struct stat old {};
  if (::lstat(destination.c_str(), &old) == 0) {
    if (::access(destination.c_str(), W_OK) != 0) throw Error("its object is read-only");
    // GNU as writes into an empty file, such as one from mktemp, and replaces any other.
    if (old.st_size == 0 && !replaces_empty_file) return write_file(destination, read_file(staged));
  }
  if (hands_down_permissions(folder_of(destination)) || hands_down_permissions(folder_of(staged))) {
    ::unlink(destination.c_str());
    return write_file(destination, read_file(staged));
  }
  ::chmod(staged.c_str(), 0666 & ~umask);
  // make and ninja want it newer than the start of the command.
  ::utimensat(AT_FDCWD, staged.c_str(), nullptr, 0);
  move_file(staged, destination);
}

// Every compiler writes it in place, so it keeps its mode and its other names.
void publish_depfile(const std::string& staged, const std::string& destination) {
  require_written(staged);
  write_file(destination, read_file(staged));
}

void publish_after_failure(const std::string& staged, const std::string& destination) {
  if (!exists(staged)) {
    ::unlink(destination.c_str());
  } else if (!is_placeholder(staged)) {
    write_file(destination, read_file(staged));
  }
}

}  // namespace cubake
