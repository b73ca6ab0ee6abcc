#pragma once
// A result can depend on paths as well as content: on where a link leads, and on whether two paths
// name the same file.

#include <map>
#include <string>
#include <tuple>
#include <unordered_map>

#include "cache/file_digests.h"

namespace cubake {

/// Compilers drop an include folder that is the same as another, and `#pragma once` skips a header
/// that is the same as another. For gcc, that is one with the same content and time.
class Aliases {
 public:
  void add_folder(const std::optional<FileIdentity>& folder);
  void add_header(const FileState& header);
  /// Says which of the added paths are aliases of each other, by their positions in the list.
  const std::string& pattern() const { return pattern_; }

 private:
  enum class Relation : char { kSameFile = 'f', kSameTime = 't' };
  void add(Relation relation, const Digest& content, std::uint64_t first, std::uint64_t second);

  std::map<std::tuple<Relation, Digest, std::uint64_t, std::uint64_t>, size_t> first_places_;
  size_t place_ = 0;
  std::string pattern_;
};

/// gcc calls a system header by its resolved path if that is shorter. The name shows in `__FILE__`,
/// and decides where `#include "..."` looks first.
class ShorterPaths {
 public:
  explicit ShorterPaths(std::string cwd) : cwd_(std::move(cwd)) {}
  /// Empty if the resolved path is not shorter.
  std::string of(const std::string& path);

 private:
  std::string cwd_;
  std::unordered_map<std::string, std::string> resolved_folders_;
};

}  // namespace cubake
