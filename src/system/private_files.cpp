#include "system/private_files.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <tuple>

#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

// Whether a plain mkdir may have given the folder its group.
bool has_owners_group(const struct stat& folder) {
  passwd user{};
  passwd* found = nullptr;
  std::array<char, 4096> room{};
  ::getpwuid_r(folder.st_uid, &user, room.data(), room.size(), &found);
  if (found != nullptr) return folder.st_gid == user.pw_gid;
  // Containers run users without an account, often in root's group and with the umask 000.
  return folder.st_gid == folder.st_uid || folder.st_gid == 0 || (folder.st_mode & S_IWOTH) != 0;
}

// Permissions alone prove nothing, since some umask gives each of them to every new folder.
bool is_team_folder(const struct stat& folder) {
  if ((folder.st_mode & S_IWGRP) == 0) return false;
  return (folder.st_mode & S_ISGID) != 0 || !has_owners_group(folder);
}

// Nobody else can give a file that group, or keep the setgid bit on a folder.
bool is_member_of(gid_t group) {
  return ::geteuid() == 0 || ::getegid() == group || ::group_member(group) != 0;
}

}  // namespace

bool is_from_stranger(const std::string& path) {
  struct stat file {};
  struct stat above {};
  if (::lstat(path.c_str(), &file) != 0 || ::stat(folder_of(path).c_str(), &above) != 0 ||
      (above.st_mode & (S_IWGRP | S_IWOTH)) == 0) {
    return false;
  }
  if (file.st_uid == 0 || file.st_uid == ::geteuid() || file.st_uid == above.st_uid) return false;
  return !is_team_folder(above) || ((above.st_mode & S_IWOTH) != 0 && file.st_gid != above.st_gid);
}

unsigned private_folder_mode(const std::string& path) {
  struct stat above {};
  const bool is_shared = ::stat(folder_of(path).c_str(), &above) == 0 && is_team_folder(above) &&
                         is_member_of(above.st_gid);
  // What the folder allows all other users may be the work of a umask, so it is not handed down.
  return is_shared ? S_ISGID | S_IRWXU | (above.st_mode & S_IRWXG) : S_IRWXU;
}

unsigned private_file_mode(const std::string& path) {
  return private_folder_mode(path) & DEFFILEMODE;
}

void share_like_parent(const std::string& path, unsigned mode) {
  // Another member of the team may have put a link there.
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat above {};
  if ((mode & S_IRWXG) != 0 && ::stat(folder_of(path).c_str(), &above) == 0) {
    std::ignore = ::fchown(file.get(), -1, above.st_gid);  // Only a member may.
  }
  ::fchmod(file.get(), mode);
}

void make_private_folders(const std::string& path) {
  int made = ::mkdir(path.c_str(), S_IRWXU);
  if (made != 0 && errno == ENOENT && folder_of(path) != path) {
    make_private_folders(folder_of(path));
    made = ::mkdir(path.c_str(), S_IRWXU);
  }
  if (made == 0) {
    share_like_parent(path, private_folder_mode(path));
  } else if (errno != EEXIST) {
    throw system_error("cannot make the folder " + path);
  }
}

void write_private_file(const std::string& path, std::string_view bytes) {
  const unsigned mode = private_file_mode(path);
  // Until it has the team's group, its writer's group must not read it.
  struct stat above {};
  const bool inherits =
      ::stat(folder_of(path).c_str(), &above) == 0 && (above.st_mode & S_ISGID) != 0;
  write_file_atomically(path, bytes, inherits ? mode : mode & S_IRWXU);
  if (!inherits && (mode & S_IRWXG) != 0) share_like_parent(path, mode);
}

Fd open_private_file(const std::string& path) {
  constexpr int kFlags = O_RDWR | O_CLOEXEC | O_NOFOLLOW;
  Fd file(::open(path.c_str(), kFlags));
  if (file || errno != ENOENT) return file;
  file = Fd(::open(path.c_str(), kFlags | O_CREAT, S_IRUSR | S_IWUSR));
  if (file) share_like_parent(path, private_file_mode(path));
  return file;
}

}  // namespace cubake
