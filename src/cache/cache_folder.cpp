#include "cache/cache_folder.h"

#include <sys/stat.h>
#include <unistd.h>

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

}  // namespace

void prepare_cache_folder(const Settings& settings, const Environment& env) {
  const std::string& folder = settings.cache_dir;
  try {
    // A path may end in a slash, and its last folder must not count as one above it.
    const std::string above = folder_of(folder.substr(0, folder.find_last_not_of('/') + 1));
    is_default(settings, env) ? make_private_folders(above) : make_folders(above);
  } catch (const Error&) {
    return;
  }
  ::mkdir(folder.c_str(), publishes_libraries(settings, env) ? kReadableByAll : S_IRWXU);
  protect_cache_folder(settings, env);
}

void protect_cache_folder(const Settings& settings, const Environment& env) {
  if (is_default(settings, env)) set_mode_of_own(settings.cache_dir, S_IRWXU);
  const std::string libraries = CacheLayout(settings).libraries;
  for (const CachePart& part : parts_of_cache(settings.cache_dir)) {
    // This part is created with the right permissions, so different ones are the user's choice.
    if (part.path != libraries) set_mode_of_own(part.path, private_folder_mode(part.path));
  }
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
