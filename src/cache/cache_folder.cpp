#include "cache/cache_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "cache/layout.h"
#include "cache/parts.h"
#include "config/settings.h"
#include "support/error.h"
#include "system/private_files.h"

namespace cubake {
namespace {

constexpr mode_t kReadableByAll = 0755;

bool is_default(const Settings& settings, const Environment& env) {
  return settings.cache_dir == default_cache_folder(env);
}

// What root installs in a place of its choice is meant for the users of the machine.
bool publishes_libraries(const Settings& settings, const Environment& env) {
  return ::geteuid() == 0 && !is_default(settings, env);
}

// Links, and what belongs to others, are left as they are.
void set_mode_of_own(const std::string& path, mode_t mode) {
  struct stat info {};
  if (::lstat(path.c_str(), &info) != 0 || S_ISLNK(info.st_mode)) return;
  if (!S_ISDIR(info.st_mode)) mode &= DEFFILEMODE;
  if (info.st_uid == ::geteuid() && (info.st_mode & ~mode & (S_IRWXG | S_IRWXO)) != 0) {
    ::chmod(path.c_str(), mode & (info.st_mode | ~S_IRWXU));
  }
}

// Whoever may write to one of these could put a cache of their own in this one's place.
void make_folders_above(const std::string& folder) {
  const std::string above = folder_of(folder);
  if (exists(above) || above == folder) return;
  make_folders_above(above);
  ::mkdir(above.c_str(), kReadableByAll);
}

}  // namespace

void prepare_cache_folder(const Settings& settings, const Environment& env) {
  const std::string& folder = settings.cache_dir;
  // A path may end in a slash, and its last folder must not count as one above it.
  const std::string trimmed = folder.substr(0, folder.find_last_not_of('/') + 1);
  try {
    is_default(settings, env) ? make_private_folders(folder_of(trimmed))
                              : make_folders_above(trimmed);
  } catch (const Error&) {
    return;
  }
  ::mkdir(folder.c_str(), publishes_libraries(settings, env) ? kReadableByAll : S_IRWXU);
  protect_cache_folder(settings, env);
}

void protect_cache_folder(const Settings& settings, const Environment& env) {
  if (is_default(settings, env)) set_mode_of_own(settings.cache_dir, S_IRWXU);
  const std::string libraries = CacheLayout(settings).libraries;
  const std::vector<CachePart> parts = parts_of_cache(settings.cache_dir);
  // Version 0.1.0 left these to the umask. They hold nothing to read, but parts can be swapped
  // there.
  for (const char* name : {"libraries", "self-tests"}) {
    const std::string path = join_path(settings.cache_dir, name);
    const auto is_below = [&](const CachePart& part) { return folder_of(part.path) == path; };
    if (std::ranges::any_of(parts, is_below)) {
      set_mode_of_own(path, private_folder_mode(path) | kReadableByAll);
    }
  }
  for (const CachePart& part : parts) {
    // This part is created with the right permissions, so different ones are the user's choice.
    if (part.path != libraries) set_mode_of_own(part.path, private_folder_mode(part.path));
  }
}

std::string why_cache_is_untrusted(const Settings& settings) {
  const CacheLayout layout(settings);
  for (const std::string& path : {layout.folder, layout.headers, folder_of(layout.libraries),
                                  join_path(settings.cache_dir, "self-tests")}) {
    if (is_from_stranger(path)) {
      return path + " is another user's, and its folder is not shared on purpose";
    }
  }
  return "";
}

Settings with_trusted_cache(Settings settings, const Environment& env) {
  const std::string why = why_cache_is_untrusted(settings);
  if (why.empty()) return settings;
  settings.cache_dir = spare_cache_folder(env, true);
  if (settings.cache_dir.empty()) throw Error(why + "; set CUBAKE_CACHE_DIR to another folder");
  return settings;
}

unsigned prepare_library_folder(const Settings& settings, const Environment& env) {
  prepare_cache_folder(settings, env);
  const std::string libraries = CacheLayout(settings).libraries;
  for (const std::string& folder : {folder_of(libraries), libraries}) {
    if (publishes_libraries(settings, env) && private_folder_mode(folder) == S_IRWXU) {
      ::mkdir(folder.c_str(), kReadableByAll);
    }
    make_private_folders(folder);
  }
  struct stat info {};
  if (::stat(libraries.c_str(), &info) != 0) throw system_error("cannot open " + libraries);
  return info.st_mode & (S_ISGID | ACCESSPERMS);
}

std::string spare_cache_folder(const Environment& env, bool make) {
  const std::string parent = env.get("TMPDIR").empty() ? "/tmp" : env.get("TMPDIR");
  const std::string folder =
      join_path(real_path(parent).value_or("/tmp"), "cubake-spare-" + std::to_string(::geteuid()));
  if (make) ::mkdir(folder.c_str(), S_IRWXU);
  struct stat info {};
  const bool is_own = ::lstat(folder.c_str(), &info) == 0 && S_ISDIR(info.st_mode) &&
                      info.st_uid == ::geteuid() && (info.st_mode & (S_IRWXG | S_IRWXO)) == 0;
  return is_own ? folder : "";
}

}  // namespace cubake
