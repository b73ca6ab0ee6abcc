#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "support/file_identity.h"
#include "support/text.h"

namespace cubake {

/// The files that a step looked at. Paths are spelled as the tool spelled them, so a relative one
/// starts at the step's cwd.
struct Accesses {
  Words read;    ///< Also the folders that it listed.
  Words absent;  ///< Looked for and not found; a missing folder stands for all below it.
  Words
      programs;   ///< Every program that ran, such as cc1plus and as, and the compiler's libraries.
  Words written;  ///< What it left behind, other than its output.
  Words embedded;   ///< Those of `read` that the assembler read, so that every byte counts.
  Words resolved;   ///< The files whose real path it asked for.
  Words dated;      ///< The files whose size and time it puts into its output.
  Words variables;  ///< The names that it looked up in its environment.
  /// The folders that it found, as `folder_at` gives them.
  std::map<std::string, FileIdentity> folders;
  /// Of the files in `read`, as they were when opened; all zero for one that was seen to change.
  std::unordered_map<std::string, FileIdentity> identities;
  /// It opened a name such as `/dev/stdin`, which means another file in each process.
  bool used_own_streams = false;
  bool used_clock = false;  ///< It expanded `__DATE__`, `__TIME__` or `__TIMESTAMP__`.

  void note_identity(const std::string& path, const FileIdentity& identity);
  void note_folder(const std::string& path, const FileIdentity& identity);
  /// Adds those of `other` that are not here yet.
  void merge(const Accesses& other);
};

/// Only the device and inode, which stay while files come and go. Nothing if it is not a folder.
std::optional<FileIdentity> folder_at(const std::string& path);

}  // namespace cubake
