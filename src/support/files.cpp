#include "support/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <functional>

#include "support/error.h"
#include "support/fd.h"
#include "support/text.h"

namespace cubake {

std::string join_path(std::string_view folder, std::string_view path) {
  if (path.starts_with('/') || folder.empty()) return std::string(path);
  std::string joined(folder);
  if (!joined.ends_with('/')) joined += '/';
  return joined.append(path);
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string_view extension_of(std::string_view path) {
  const std::string_view name = base_name(path);
  const size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? std::string_view() : name.substr(dot);
}

std::string_view without_extension(std::string_view path) {
  return path.substr(0, path.size() - extension_of(path).size());
}

bool is_inside(std::string_view path, std::string_view folder) {
  if (folder.ends_with('/')) folder.remove_suffix(1);
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

std::string current_folder() {
  char buffer[PATH_MAX];
  if (::getcwd(buffer, sizeof buffer) == nullptr) throw system_error("no current folder");
  return buffer;
}

std::optional<std::string> real_path(const std::string& path) {
  char buffer[PATH_MAX];
  if (::realpath(path.c_str(), buffer) == nullptr) return std::nullopt;
  return buffer;
}

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

bool is_regular_file(const std::string& path) {
  struct stat info {};
  return ::stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode);
}

bool is_executable(const std::string& path) {
  return is_regular_file(path) && ::access(path.c_str(), X_OK) == 0;
}

std::optional<std::string> find_program(std::string_view name, std::string_view search_path,
                                        std::string_view cwd) {
  if (contains(name, "/")) search_path = "";
  for (const std::string_view folder : split(search_path, ':')) {
    std::string path = join_path(cwd, join_path(folder, name));
    if (is_executable(path)) return path;
  }
  return std::nullopt;
}

std::vector<std::string> list_folder(const std::string& folder) {
  std::vector<std::string> names;
  DIR* stream = ::opendir(folder.c_str());
  if (stream == nullptr) return names;
  while (const dirent* entry = ::readdir(stream)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  ::closedir(stream);
  return names;
}

std::optional<std::string> try_read_file(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  try {
    return read_all(file.get());
  } catch (const Error& error) {
    errno = error.code();
    return std::nullopt;
  }
}

std::optional<std::string> try_read_file(const std::string& path, std::uint64_t largest) {
  struct stat info {};
  if (::stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode) ||
      static_cast<std::uint64_t>(info.st_size) > largest) {
    return std::nullopt;
  }
  return try_read_file(path);
}

std::string read_file(const std::string& path) {
  std::optional<std::string> bytes = try_read_file(path);
  if (!bytes) throw system_error("cannot read " + path);
  return std::move(*bytes);
}

void write_file(const std::string& path, std::string_view bytes) {
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file || !write_all(file.get(), bytes)) throw system_error("cannot write " + path);
}

namespace {

// `fill` writes the temporary file, and gives false if it cannot.
void replace_file(const std::string& path, unsigned mode, const std::function<bool(int)>& fill) {
  std::string temporary = join_path(folder_of(path), ".cubake-XXXXXX");
  const Fd file(::mkostemp(temporary.data(), O_CLOEXEC));
  if (!file) throw system_error("cannot write " + path);
  ::fchmod(file.get(), mode);
  if (!fill(file.get()) || ::rename(temporary.c_str(), path.c_str()) != 0) {
    const int code = errno;
    ::unlink(temporary.c_str());
    throw system_error("cannot write " + path, code);
  }
}

}  // namespace

void write_file_atomically(const std::string& path, std::string_view bytes, unsigned mode) {
  replace_file(path, mode, [&](int file) { return write_all(file, bytes); });
}

// A precompiled header has up to a gigabyte, so the kernel does the copying.
void move_file(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) == 0) return;
  if (errno != EXDEV) throw system_error("cannot write " + to);
  const Fd source(::open(from.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat info {};
  if (!source || ::fstat(source.get(), &info) != 0) throw system_error("cannot write " + to);
  replace_file(to, info.st_mode & 0777, [&](int file) {
    while (true) {
      const ssize_t sent = ::sendfile(file, source.get(), nullptr, size_t{1} << 30);
      if (sent == 0 || (sent < 0 && errno != EINTR)) return sent == 0;
    }
  });
  ::unlink(from.c_str());
}

void make_folders(const std::string& path) {
  if (::mkdir(path.c_str(), 0777) == 0 || errno == EEXIST) return;
  if (errno == ENOENT && folder_of(path) != path) {
    make_folders(folder_of(path));
    if (::mkdir(path.c_str(), 0777) == 0 || errno == EEXIST) return;
  }
  throw system_error("cannot make the folder " + path);
}

std::uint64_t tree_size(const std::string& folder) {
  std::uint64_t total = 0;
  for (const std::string& name : list_folder(folder)) {
    const std::string path = join_path(folder, name);
    struct stat info {};
    if (::lstat(path.c_str(), &info) != 0) continue;
    total += S_ISDIR(info.st_mode) ? tree_size(path) : info.st_size;
  }
  return total;
}

void remove_tree(const std::string& path) {
  const auto remove_entry = [](const char* entry, const struct stat*, int, FTW*) {
    ::remove(entry);
    return 0;
  };
  ::nftw(path.c_str(), remove_entry, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

TemporaryFolder::TemporaryFolder(const std::string& parent, std::string_view prefix)
    : path_(join_path(parent, prefix) + "XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw system_error("cannot make a folder in " + parent);
}

}  // namespace cubake
