#pragma once
// Which torch each wheel was built for. The caches of pip and uv do not tell wheels apart by that,
// so this outlives cubake's own cache. A wheel is known by the hashes of its libraries, and
// an editable one by its source folder.

#include "support/environment.h"

namespace cubake::supply {

class WheelHistory {
 public:
  explicit WheelHistory(const Environment& env);

  bool is_empty() const;
  /// `dist_info` is that folder of an installed package. Empty if its wheel is not known.
  Words versions_of(const std::string& dist_info) const;
  /// Returns the versions that it is known for now; none if it has no library. It only complains if
  /// it cannot write.
  Words add(const std::string& dist_info, const std::string& version) const;

 private:
  std::string file_of(const std::string& dist_info) const;

  std::string folder_;  ///< Empty if there is no home folder.
};

}  // namespace cubake::supply
