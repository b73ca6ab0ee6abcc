#include "load/copy.h"

#include <sys/stat.h>
#include <unistd.h>

#include <ctime>

#include "load/caller.h"
#include "load/store.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake::load {
namespace {

// Another process may be about to load a younger one.
constexpr std::time_t kLifeOfOtherCopies = 3600;
constexpr size_t kDigitsInName = 32;

void remove_old_copies(const std::string& folder, const std::string& prefix) {
  for (const std::string& name : list_folder(folder)) {
    const std::string path = join_path(folder, name);
    struct stat info {};
    if (name.starts_with(prefix) &&
        name.find_first_not_of("0123456789abcdef", prefix.size()) ==
            prefix.size() + kDigitsInName &&
        ::lstat(path.c_str(), &info) == 0 &&
        info.st_mtime < std::time(nullptr) - kLifeOfOtherCopies) {
      ::unlink(path.c_str());
    }
  }
}

bool are_one_file(const std::string& one, const std::string& other) {
  const auto first = identity_at(one);
  const auto second = identity_at(other);
  return first && second && first->inode == second->inode;
}

}  // namespace

std::string copy_to_build_directory(const Request& request, const std::string& library,
                                    const FileDigests& digests) {
  const std::string& folder = request.build_directory;
  const std::string prefix = '.' + request.name + '-';
  const std::string copy = join_path(folder, prefix + std::string(base_name(library)));
  const std::string plain = join_path(folder, request.name + (request.is_standalone ? "" : ".so"));
  const std::optional<FileState> wanted = digests.state_of(library);
  struct stat info {};
  if (!wanted || ::stat(library.c_str(), &info) != 0) return "";
  const auto is_right = [&](const std::string& path) {
    return digests.state_of(path).value_or(FileState()).digest == wanted->digest;
  };
  try {
    if (!is_right(copy)) {
      remove_old_copies(folder, prefix);
      place_file(copy, read_file(library), info.st_mode & ACCESSPERMS);
    }
    if (!are_one_file(copy, plain)) {
      const TemporaryFolder staging(folder, ".");
      if (::link(copy.c_str(), (staging / "file").c_str()) == 0) {
        move_file(staging / "file", plain);
      } else if (!is_right(plain)) {
        write_file_atomically(plain, read_file(library), info.st_mode & ACCESSPERMS);
      }
    }
  } catch (const Error& error) {
    tell("detail", error.what());
  }
  return ::access(copy.c_str(), X_OK) == 0 && is_right(copy) ? copy : "";
}

}  // namespace cubake::load
