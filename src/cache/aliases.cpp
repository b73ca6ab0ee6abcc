#include "cache/aliases.h"

#include <fmt/format.h>

#include "support/files.h"

namespace cubake {

void Aliases::add(Relation relation, const Digest& content, std::uint64_t first,
                  std::uint64_t second) {
  const auto [entry, is_new] =
      first_places_.try_emplace({relation, content, first, second}, place_);
  if (!is_new) {
    pattern_ += fmt::format("{}{}{} ", place_, static_cast<char>(relation), entry->second);
  }
}

void Aliases::add_folder(const std::optional<FileIdentity>& folder) {
  ++place_;
  if (folder) add(Relation::kSameFile, {}, folder->device, folder->inode);
}

void Aliases::add_header(const FileState& header) {
  ++place_;
  const FileIdentity& file = header.identity;
  if (file.size == 0) return;
  add(Relation::kSameFile, header.digest, file.device, file.inode);
  add(Relation::kSameTime, header.digest, file.modified_ns / kNanosecondsPerSecond, 0);
}

std::string ShorterPaths::of(const std::string& path) {
  const std::string whole = join_path(cwd_, path);
  struct stat info {};
  std::string resolved;
  if (::lstat(whole.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) {
    resolved = real_path(whole).value_or("");
  } else {
    // A compile has a thousand headers in a few dozen folders.
    const auto [folder, is_new] = resolved_folders_.try_emplace(folder_of(whole));
    if (is_new) folder->second = real_path(folder->first).value_or("");
    resolved = join_path(folder->second, base_name(whole));
  }
  return resolved.size() < path.size() ? resolved : "";
}

}  // namespace cubake
