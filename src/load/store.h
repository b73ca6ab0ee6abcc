#pragma once
// Where libraries are kept. Every folder is named NAME-DIGEST, was last used at its modification
// time, and may be removed at any time: a process keeps a library that it has mapped.
//
//     libraries/v2/NAME-KEY/ID.record     says when it holds, and names its library
//                           ID.stamp      spares the reading of the record's files
//                           DIGEST.so
//     libraries/v2/NAME-DIGEST/main.cpp   one text of an inline source

#include <cstdint>
#include <string>

#include "config/settings.h"
#include "support/digest.h"
#include "support/environment.h"

namespace cubake::load {

std::string folder_name(std::string_view name, const Digest& digest);

class Store {
 public:
  /// Those who share a folder of libraries may not read its private files.
  enum class Kind : std::uint8_t { kPrivate, kShared, kSharedProgram };

  Store(const Settings& settings, const Environment& env);

  /// The settings whose cache takes files: the user's, or else those of a private folder in TMPDIR.
  /// Throws Error if neither does.
  const Settings& writable() const;
  /// The path of a file or folder in the one that takes files. Its parent is made.
  std::string writable_path(const std::string& name) const;
  /// Its path in each cache, the writable one first.
  Words paths_of(const std::string& name) const;
  /// The path of a file with this content, which is written unless a cache has it.
  std::string file_with(const std::string& name, std::string_view content, Kind kind) const;
  /// Readers see the old file or the new one.
  void write(const std::string& name, std::string_view content, Kind kind) const;
  /// The paths of a folder's records, the last used first.
  Words records_in(const std::string& folder) const;
  /// Evicts the least recently used, apart from the folders that hold the paths `in_use`.
  void trim(const Words& in_use) const;

 private:
  unsigned mode_of(const std::string& path, Kind kind) const;

  const Environment& env_;
  Settings own_;
  Settings spare_;  ///< It has no folder unless one is needed and can be had.
  bool own_takes_files_;
};

/// Writes a file that is named by its content, unless another process just did.
void place_file(const std::string& path, std::string_view content, unsigned mode);

/// Keeps a file and its folder from eviction for now.
void note_use(const std::string& path);

}  // namespace cubake::load
