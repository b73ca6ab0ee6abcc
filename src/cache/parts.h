#pragma once
// Tells what cubake keeps in a cache folder from the user's own files, which may lie beside it.

#include <string>
#include <vector>

namespace cubake {

struct CachePart {
  enum class Kind { kEntries, kLibraries, kHeaders, kSelfTests, kFile };

  Kind kind;
  std::string path;
};

/// The folders and files that any version of cubake made there. No link is among them.
std::vector<CachePart> parts_of_cache(const std::string& cache_dir);

}  // namespace cubake
