#include "cache/clearing.h"

#include <sys/stat.h>
#include <unistd.h>

#include "support/digest.h"
#include "support/files.h"
#include "support/text.h"

namespace cubake {
namespace {

using Kind = CachePart::Kind;

bool is_hex_of_size(std::string_view name, size_t size) {
  return name.size() == size && name.find_first_not_of("0123456789abcdef") == name.npos;
}

bool is_folder_and_no_link(const std::string& path) {
  struct stat info {};
  return ::lstat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
}

// `cubake.load` names its folders NAME-KEY and NAME-sources.
bool is_library_folder(std::string_view name) {
  constexpr size_t kKeyDigits = 24;
  return is_hex_of_size(name.substr(name.rfind('-') + 1), kKeyDigits) || name.ends_with("-sources");
}

// What is directly inside a part and is cubake's, apart from the entries of the store.
Words members_of(const CachePart& part) {
  Words members;
  for (const std::string& name : list_folder(part.path)) {
    const std::string path = join_path(part.path, name);
    const bool is_own =
        is_folder_and_no_link(path)
            ? (part.kind == Kind::kLibraries && is_library_folder(name)) ||
                  (part.kind == Kind::kHeaders && is_hex_of_size(name, 2 * sizeof(Digest)))
            : (part.kind == Kind::kSelfTests && name.starts_with("nvcc-")) ||
                  (part.kind == Kind::kEntries && is_one_of(name, {"size", "digests", "claims"}));
    if (is_own) members.push_back(path);
  }
  return members;
}

void add_results_in(const CachePart& part, Holdings& tally) {
  if (part.kind != Kind::kLibraries && part.kind != Kind::kHeaders) return;
  for (const std::string& folder : members_of(part)) {
    tally.size += tree_size(folder);
    tally.entries += part.kind == Kind::kHeaders
                         ? 1
                         : std::ranges::count_if(list_folder(folder), [](const std::string& name) {
                             return name.ends_with(".so");
                           });
  }
}

// A build that was killed while it wrote a file leaves it under a temporary name.
void remove_unfinished_files(const std::string& folder) {
  for (const std::string& name : list_folder(folder)) {
    if (is_unfinished_file(name)) ::unlink(join_path(folder, name).c_str());
  }
}

}  // namespace

Holdings count_in_cache(const std::string& cache_dir, Kind kind) {
  Holdings tally;
  for (const CachePart& part : parts_of_cache(cache_dir)) {
    if (part.kind == kind) add_results_in(part, tally);
  }
  return tally;
}

Holdings clear_cache(const std::string& cache_dir) {
  Holdings removed;
  for (const CachePart& part : parts_of_cache(cache_dir)) {
    if (part.kind == Kind::kFile) {
      ::unlink(part.path.c_str());
      continue;
    }
    if (part.kind == Kind::kEntries) {
      const Holdings entries = FolderStore(part.path, 0).clear();
      removed = {removed.entries + entries.entries, removed.size + entries.size};
    }
    add_results_in(part, removed);
    for (const std::string& member : members_of(part)) remove_tree(member);
    remove_unfinished_files(part.path);
    // A folder stays if the user has put something there.
    ::rmdir(part.path.c_str());
    if (part.kind == Kind::kLibraries || part.kind == Kind::kSelfTests) {
      ::rmdir(folder_of(part.path).c_str());
    }
  }
  remove_unfinished_files(cache_dir);
  return removed;
}

}  // namespace cubake
