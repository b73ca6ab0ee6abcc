#include "load/store.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "cache/cache_folder.h"
#include "cache/layout.h"
#include "support/error.h"
#include "support/file_identity.h"
#include "system/private_files.h"

namespace cubake::load {
namespace {

constexpr size_t kKeyDigits = 24;
constexpr size_t kBuildsPerKey = 16;
constexpr Bytes kSmallestFolder = 4096;

std::int64_t last_use_of(const std::string& path) {
  return identity_at(path).value_or(FileIdentity()).modified_ns;
}

Words newest_first(const std::string& folder, std::string_view suffix = "") {
  std::vector<std::pair<std::int64_t, std::string>> dated;
  for (const std::string& name : list_folder(folder)) {
    const std::string path = join_path(folder, name);
    if (name.ends_with(suffix)) dated.emplace_back(last_use_of(path), path);
  }
  std::ranges::sort(dated, std::greater());
  Words paths;
  for (auto& [time, path] : dated) paths.push_back(std::move(path));
  return paths;
}

bool takes_files(const Settings& settings, const Environment& env) {
  try {
    prepare_library_folder(settings, env);
  } catch (const Error& error) {
    return error.code() == ENOENT;  // Somebody is clearing the cache.
  }
  return ::access(CacheLayout(settings).libraries.c_str(), W_OK) == 0 || errno == ENOENT;
}

}  // namespace

std::string folder_name(std::string_view name, const Digest& digest) {
  return fmt::format("{}-{}", name, digest.hex().substr(0, kKeyDigits));
}

Store::Store(const Settings& settings, const Environment& env)
    : env_(env), own_(settings), spare_(settings), own_takes_files_(takes_files(own_, env)) {
  spare_.cache_dir = own_takes_files_ ? "" : spare_cache_folder(env, true);
}

const Settings& Store::writable() const {
  if (own_takes_files_) return own_;
  if (!spare_.cache_dir.empty()) return spare_;
  throw Error("cannot write to " + own_.cache_dir + "; set CUBAKE_CACHE_DIR to another folder");
}

std::string Store::writable_path(const std::string& name) const {
  std::string path = join_path(CacheLayout(writable()).libraries, name);
  const unsigned mode = prepare_library_folder(writable(), env_);
  if (::mkdir(folder_of(path).c_str(), S_IRWXU) == 0) ::chmod(folder_of(path).c_str(), mode);
  return path;
}

unsigned Store::mode_of(const std::string& path, Kind kind) const {
  if (kind == Kind::kPrivate) return private_file_mode(path);
  return prepare_library_folder(writable(), env_) &
         (kind == Kind::kShared ? DEFFILEMODE : ACCESSPERMS);
}

Words Store::paths_of(const std::string& name) const {
  Words own = {join_path(CacheLayout(own_).libraries, name)};
  if (spare_.cache_dir.empty()) return own;
  return Words{join_path(CacheLayout(spare_).libraries, name)} + own;
}

std::string Store::file_with(const std::string& name, std::string_view content, Kind kind) const {
  for (const std::string& path : paths_of(name)) {
    if (try_read_file(path, content.size()) != content) continue;
    // Not the file's own time: a compiler may be reading it.
    ::utimensat(AT_FDCWD, folder_of(path).c_str(), nullptr, 0);
    return path;
  }
  std::string path = writable_path(name);
  place_file(path, content, mode_of(path, kind));
  return path;
}

void Store::write(const std::string& name, std::string_view content, Kind kind) const {
  const std::string path = writable_path(name);
  write_file_atomically(path, content, mode_of(path, kind));
}

Words Store::records_in(const std::string& folder) const {
  Words records;
  for (const std::string& path : paths_of(folder))
    records = records + newest_first(path, ".record");
  return records;
}

void Store::trim(const Words& in_use) const {
  Bytes total = 0;
  for (const std::string& folder : newest_first(CacheLayout(writable()).libraries)) {
    const bool is_used =
        std::ranges::any_of(in_use, [&](const auto& path) { return is_inside(path, folder); });
    for (const char* suffix : {".record", ".stamp", ".messages", ".so", ".exe"}) {
      const Words files = is_used ? newest_first(folder, suffix) : Words();
      for (size_t i = kBuildsPerKey; i < files.size(); ++i) {
        if (std::ranges::count(in_use, files[i]) == 0) ::unlink(files[i].c_str());
      }
    }
    total += std::max(tree_size(folder), kSmallestFolder);
    if (total > own_.cache_size / 4 && !is_used) remove_tree(folder);
  }
}

// A link, unlike a rename, leaves alone the equal file that another process is already using.
void place_file(const std::string& path, std::string_view content, unsigned mode) {
  const TemporaryFolder staging(folder_of(path), ".");
  write_file_atomically(staging / "file", content, mode);
  if (::link((staging / "file").c_str(), path.c_str()) != 0 &&
      try_read_file(path, content.size()) != content) {
    move_file(staging / "file", path);
  }
}

void note_use(const std::string& path) {
  for (const std::string& used : {path, folder_of(path)}) {
    ::utimensat(AT_FDCWD, used.c_str(), nullptr, 0);
  }
}

}  // namespace cubake::load
