#include "cache/store/range_lock.h"

#include <fcntl.h>

#include <cerrno>

#include "system/private_files.h"

namespace cubake {

RangeLock::RangeLock(const std::string& path, off_t start, off_t length)
    : file_(open_private_file(path)), start_(start), length_(length) {}

bool RangeLock::try_lock() {
  struct flock range = {.l_type = F_WRLCK, .l_start = start_, .l_len = length_};
  return ::fcntl(fd(), F_OFD_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

std::optional<off_t> RangeLock::other_lock_length() const {
  struct flock range = {.l_type = F_WRLCK, .l_start = start_, .l_len = length_};
  if (::fcntl(fd(), F_OFD_GETLK, &range) != 0 || range.l_type == F_UNLCK) return std::nullopt;
  return range.l_len;
}

}  // namespace cubake
