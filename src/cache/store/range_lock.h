#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "support/fd.h"

namespace cubake {

/// A lock on some bytes of a file. It excludes other threads as well as other processes, and the
/// kernel drops it with its owner. Where locks do not work, it is always granted.
class RangeLock {
 public:
  /// The file is made if it is missing.
  RangeLock(const std::string& path, off_t start, off_t length);

  /// False if another owner holds a part of the range.
  bool try_lock();
  /// The length of another owner's lock that overlaps the range.
  std::optional<off_t> other_lock_length() const;
  /// Negative if the file could not be opened.
  int fd() const { return file_.get(); }

 private:
  Fd file_;
  off_t start_;
  off_t length_;
};

}  // namespace cubake
