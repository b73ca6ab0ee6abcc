#include "cache/clearing.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "support/digest.h"
#include "support/files.h"
#include "support/text.h"

namespace cubake {
namespace {

using Kind = CachePart::Kind;

bool is_folder_and_no_link(const std::string& path) {
  struct stat info {};
  return ::lstat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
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
                  (part.kind == Kind::kEntries &&
                   is_one_of(name, {"size", "digests", "claims", "usage"}));
    if (is_own) members.push_back(path);
  }
  return members;
}

Holdings results_in(const std::string& member, Kind kind) {
  if ((kind != Kind::kLibraries && kind != Kind::kHeaders) || !is_folder_and_no_link(member))
    return {};
  const auto is_library = [](const std::string& name) { return name.ends_with(".so"); };
  const std::uint64_t count =
      kind == Kind::kHeaders ? 1 : std::ranges::count_if(list_folder(member), is_library);
  return {count, tree_size(member)};
}

// Such a folder lists as empty, whatever it holds.
bool is_closed(const std::string& folder) {
  return ::access(folder.c_str(), R_OK | X_OK) != 0 && errno == EACCES;
}

bool remove_file(const std::string& path) {
  return ::unlink(path.c_str()) == 0 || errno == EISDIR || ::access(path.c_str(), F_OK) != 0;
}

// A build that was killed while it wrote a file leaves it under a temporary name.
bool remove_unfinished_files(const std::string& folder) {
  bool all_went = true;
  for (const std::string& name : list_folder(folder)) {
    if (is_unfinished_file(name)) all_went &= remove_file(join_path(folder, name));
  }
  return all_went;
}

bool remove_entries(const std::string& folder, Holdings& removed) {
  FolderStore store(folder, 0);
  const Holdings before = store.count();
  const Holdings went = store.clear();
  removed = {removed.entries + went.entries, removed.size + went.size};
  // A running build may add or evict entries meanwhile, so one count alone shows no failure.
  if (went.size < before.size && store.count().size > 0) return false;
  return std::ranges::none_of(list_folder(folder), [&](const std::string& name) {
    return is_hex_of_size(name, 2) && is_closed(join_path(folder, name));
  });
}

// Returns whether all of cubake's files were removed.
bool empty_part(const CachePart& part, Holdings& removed) {
  bool all_went = !is_closed(part.path);
  if (part.kind == Kind::kEntries) all_went &= remove_entries(part.path, removed);
  for (const std::string& member : members_of(part)) {
    const Holdings before = results_in(member, part.kind);
    remove_tree(member);
    const Holdings after = results_in(member, part.kind);
    removed.entries += before.entries - std::min(before.entries, after.entries);
    removed.size += before.size - std::min(before.size, after.size);
    all_went &= ::access(member.c_str(), F_OK) != 0;
  }
  return remove_unfinished_files(part.path) && all_went;
}

}  // namespace

Holdings count_in_cache(const std::string& cache_dir, Kind kind) {
  Holdings tally;
  for (const CachePart& part : parts_of_cache(cache_dir)) {
    if (part.kind != kind) continue;
    for (const std::string& member : members_of(part)) {
      const Holdings results = results_in(member, kind);
      tally = {tally.entries + results.entries, tally.size + results.size};
    }
  }
  return tally;
}

void clear_cache(const std::string& cache_dir, Clearing& clearing) {
  if (is_closed(cache_dir)) clearing.left.push_back(cache_dir);
  for (const std::string_view name : {"libraries", "self-tests"}) {
    const std::string versions = join_path(cache_dir, name);
    if (is_folder_and_no_link(versions) && is_closed(versions)) clearing.left.push_back(versions);
  }
  for (const CachePart& part : parts_of_cache(cache_dir)) {
    if (part.kind == Kind::kFile) {
      if (!remove_file(part.path)) clearing.left.push_back(part.path);
      continue;
    }
    if (!empty_part(part, clearing.removed)) clearing.left.push_back(part.path);
    // A folder stays if the user has put something there.
    ::rmdir(part.path.c_str());
    if (part.kind == Kind::kLibraries || part.kind == Kind::kSelfTests) {
      ::rmdir(folder_of(part.path).c_str());
    }
  }
  if (!remove_unfinished_files(cache_dir)) clearing.left.push_back(cache_dir);
}

}  // namespace cubake
