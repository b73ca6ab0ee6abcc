#include "load/stamp.h"

#include <fcntl.h>

#include <climits>
#include <future>
#include <map>
#include <span>
#include <thread>

#include "cache/file_digests.h"
#include "support/files.h"

namespace cubake::load {
namespace {

// A stamp is a hash of the findings and then the paths, each ended by a NUL.
using Paths = std::vector<std::string_view>;
using Expected = std::map<std::string, FileIdentity>;

constexpr size_t kPathsPerThread = 1000;
constexpr size_t kAbsencesWorthAFolder = 8;
constexpr unsigned kMostThreads = 4;

struct Finding {
  FileIdentity file;  ///< All zero if there is none.
  size_t folder = 0;  ///< A hash of its folder's real path, which can reach an object.
};

size_t hash_of_real_path(const Fd& folder) {
  char path[PATH_MAX];
  const std::string link = "/proc/self/fd/" + std::to_string(folder.get());
  const ssize_t size = ::readlink(link.c_str(), path, sizeof path);
  return size < 0 ? 0 : std::hash<std::string_view>()({path, static_cast<size_t>(size)});
}

// A name is found in an open folder in half the time that a whole path takes.
void look_at(std::span<const std::string_view> paths, const std::string& cwd, Finding* findings) {
  std::optional<std::string_view> open_name;
  Fd folder;
  size_t hash = 0;
  for (const std::string_view path : paths) {
    const size_t split = path.rfind('/') + 1;
    if (path.substr(0, split) != open_name) {
      open_name = path.substr(0, split);
      folder = Fd(::open(join_path(cwd, *open_name).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
      hash = hash_of_real_path(folder);
    }
    struct stat info {};
    const bool found = ::fstatat(folder.get(), &path.data()[split], &info, AT_EMPTY_PATH) == 0;
    // A path that ends in a slash is that of a folder whose content does not matter.
    const FileIdentity file =
        split == path.size() ? FileIdentity{info.st_dev, info.st_ino} : identity_of(info);
    *findings++ = {found ? file : FileIdentity(), hash};
  }
}

std::vector<Finding> look_at_all(const Paths& paths, const std::string& cwd) {
  std::vector<Finding> findings(paths.size());
  const size_t threads =
      std::clamp<size_t>(paths.size() / kPathsPerThread, 1,
                         std::clamp(std::thread::hardware_concurrency(), 1U, kMostThreads));
  const auto look_at_share = [&](size_t share) {
    const size_t start = paths.size() * share / threads;
    const size_t end = paths.size() * (share + 1) / threads;
    look_at(std::span(paths).subspan(start, end - start), cwd, findings.data() + start);
  };
  std::vector<std::future<void>> others;
  for (size_t share = 1; share < threads; ++share) {
    others.push_back(std::async(look_at_share, share));
  }
  look_at_share(0);
  for (std::future<void>& other : others) other.get();
  return findings;
}

// A fast hash is enough, since no attacker chooses these bytes. SHA-256 would take as long as
// checking a thousand files.
std::string hash_of(const std::vector<Finding>& findings) {
  const std::string_view bytes(reinterpret_cast<const char*>(findings.data()),
                               findings.size() * sizeof(Finding));
  return std::to_string(std::hash<std::string_view>()(bytes)) + '\0';
}

// No name can appear in a folder that stays unwritten, so one look at it saves many.
void add_absences(const Words& absent, const std::string& cwd, Expected& expected) {
  std::map<std::string, Words> by_folder;
  for (const std::string& path : absent) by_folder[folder_of(path) + "/."].push_back(path);
  for (const auto& [folder, paths] : by_folder) {
    const std::optional<FileIdentity> identity = identity_at(join_path(cwd, folder));
    const bool vouches =
        paths.size() >= kAbsencesWorthAFolder && identity && has_settled(*identity);
    if (vouches) expected[folder] = *identity;
    for (const std::string& path : paths) {
      // A link's target may appear elsewhere.
      struct stat link {};
      if (!vouches || ::lstat(join_path(cwd, path).c_str(), &link) == 0) expected[path] = {};
    }
  }
}

}  // namespace

std::optional<std::string> make_stamp(const Accesses& accesses, const std::string& cwd) {
  Expected checked;
  add_absences(accesses.absent, cwd, checked);
  for (const auto& [path, folder] : accesses.folders) checked[path + '/'] = folder;
  for (const std::string& path : accesses.resolved + accesses.read) {
    const auto opened = accesses.identities.find(path);
    checked[path] = opened != accesses.identities.end()
                        ? opened->second
                        : identity_at(join_path(cwd, path)).value_or(FileIdentity());
    if (checked[path] != FileIdentity() && !has_settled(checked[path])) return std::nullopt;
  }
  Words names;
  for (const auto& [path, identity] : checked) names.push_back(path);
  std::ranges::stable_sort(
      names, {}, [](std::string_view path) { return path.substr(0, path.rfind('/') + 1); });
  const std::vector<Finding> findings = look_at_all({names.begin(), names.end()}, cwd);
  for (size_t i = 0; i < names.size(); ++i) {
    if (findings[i].file != checked[names[i]]) return std::nullopt;
  }
  return hash_of(findings) + join(names, {"\0", 1}) + '\0';
}

bool stamp_holds(std::string_view stamp, const std::string& cwd) {
  if (!stamp.ends_with('\0')) return false;
  Paths paths = split(stamp.substr(stamp.find('\0')), '\0');
  std::erase(paths, "");
  return stamp.starts_with(hash_of(look_at_all(paths, cwd)));
}

}  // namespace cubake::load
