#include "system/private_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "support/error.h"
#include "support/files.h"

namespace cubake {

unsigned private_folder_mode(const std::string& path) {
  constexpr mode_t kOfTeams = S_ISGID | S_IWGRP;
  struct stat above {};
  const bool is_shared =
      ::stat(folder_of(path).c_str(), &above) == 0 && (above.st_mode & kOfTeams) == kOfTeams;
  return is_shared ? above.st_mode & (S_ISGID | ACCESSPERMS) : S_IRWXU;
}

unsigned private_file_mode(const std::string& path) {
  return private_folder_mode(path) & DEFFILEMODE;
}

void make_private_folders(const std::string& path) {
  int made = ::mkdir(path.c_str(), S_IRWXU);
  if (made != 0 && errno == ENOENT && folder_of(path) != path) {
    make_private_folders(folder_of(path));
    made = ::mkdir(path.c_str(), S_IRWXU);
  }
  if (made == 0) {
    ::chmod(path.c_str(), private_folder_mode(path));
  } else if (errno != EEXIST) {
    throw system_error("cannot make the folder " + path);
  }
}

void write_private_file(const std::string& path, std::string_view bytes) {
  write_file_atomically(path, bytes, private_file_mode(path));
}

Fd open_private_file(const std::string& path) {
  constexpr int kFlags = O_RDWR | O_CLOEXEC | O_NOFOLLOW;
  Fd file(::open(path.c_str(), kFlags));
  if (file || errno != ENOENT) return file;
  file = Fd(::open(path.c_str(), kFlags | O_CREAT, S_IRUSR | S_IWUSR));
  if (file) ::fchmod(file.get(), private_file_mode(path));
  return file;
}

}  // namespace cubake
