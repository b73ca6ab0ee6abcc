#include "run/accesses.h"

#include <unordered_set>

namespace cubake {
namespace {

void append_new(Words& paths, const Words& more) {
  if (more.empty()) return;
  paths.reserve(paths.size() + more.size());  // The views below must not move.
  std::unordered_set<std::string_view> known(paths.begin(), paths.end(), paths.capacity());
  for (const std::string& path : more) {
    if (known.insert(path).second) paths.push_back(path);
  }
}

}  // namespace

void Accesses::note_identity(const std::string& path, const FileIdentity& identity) {
  FileIdentity& known = identities.try_emplace(path, identity).first->second;
  if (known != identity) known = {};
}

void Accesses::note_folder(const std::string& path, const FileIdentity& identity) {
  const FileIdentity folder{identity.device, identity.inode};
  FileIdentity& known = folders.try_emplace(path, folder).first->second;
  if (known != folder) known = {};
}

std::optional<FileIdentity> folder_at(const std::string& path) {
  struct stat info {};
  if (::stat(path.c_str(), &info) != 0 || !S_ISDIR(info.st_mode)) return std::nullopt;
  return FileIdentity{info.st_dev, info.st_ino};
}

void Accesses::merge(const Accesses& other) {
  append_new(read, other.read);
  append_new(absent, other.absent);
  append_new(programs, other.programs);
  append_new(written, other.written);
  append_new(embedded, other.embedded);
  append_new(resolved, other.resolved);
  append_new(dated, other.dated);
  append_new(variables, other.variables);
  for (const auto& [path, identity] : other.folders) note_folder(path, identity);
  for (const auto& [path, identity] : other.identities) note_identity(path, identity);
  used_own_streams = used_own_streams || other.used_own_streams;
  used_clock = used_clock || other.used_clock;
}

}  // namespace cubake
