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

bool is_hex_of_size(std::string_view name, size_t size);
/// `cubake.load` names its folders NAME-KEY and NAME-sources.
bool is_library_folder(std::string_view name);

}  // namespace cubake
