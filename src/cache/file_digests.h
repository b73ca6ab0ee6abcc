#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cache/digest_scope.h"
#include "support/digest.h"
#include "support/fd.h"
#include "support/file_identity.h"

namespace cubake {

struct FileState {
  Digest digest;  ///< Of a folder: of the names in it.
  FileIdentity identity;
  /// The text is searched while its digest is taken, and the answer is remembered with that.
  bool may_have_dependency_pragma = false;
};

/// Digests of files, remembered by identity in a table that all builds share. Each slot has a
/// checksum, so a torn write or a collision only means that a file is read again. Thread-safe.
class FileDigests {
 public:
  /// If `table` cannot be written, digests are remembered in memory.
  explicit FileDigests(const std::string& table);

  /// Nothing if it is missing, unreadable or being written.
  std::optional<FileState> state_of(const std::string& path,
                                    DigestScope scope = DigestScope::kBytes) const;

 private:
  Fd table_;
};

/// Whether the file is old enough that its next change is sure to give it another timestamp.
bool has_settled(const FileIdentity& file);

std::int64_t exact_clock_ns();
/// Files are stamped by a clock that ticks every few milliseconds. This waits for a time on it that
/// is later than the stamp of every change up to `exact_ns`, and no later than that of any to come.
std::int64_t next_tick_after(std::int64_t exact_ns);

}  // namespace cubake
