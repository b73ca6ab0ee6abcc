#pragma once
// Puts keys, conditions and results together for one compile.

#include <memory>
#include <string>

#include "cache/cache.h"
#include "cache/file_digests.h"
#include "cache/results.h"

namespace cubake {

/// The parts of the cache that all compiles of a build share.
struct CacheParts {
  const Settings& settings;
  const FileDigests& digests;
  Results& results;
  std::string claims;  ///< The file in which claims are locked.
  RemoteCache* remote = nullptr;
};

std::unique_ptr<CachedCompile> make_cached_compile(const CacheParts& parts, const Compile& compile,
                                                   const std::string& work_folder);

/// Copies the compile's result from the remote cache to the local one, if it is there.
void pull_compile(const CacheParts& parts, const Compile& compile);

}  // namespace cubake
