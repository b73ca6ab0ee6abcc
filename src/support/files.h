#pragma once
// Paths and files. Paths are plain bytes, so any name passes through unchanged.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cubake {

/// `path` if it is absolute, else `folder/path`.
std::string join_path(std::string_view folder, std::string_view path);
std::string_view base_name(std::string_view path);
/// "." for a bare name.
std::string folder_of(std::string_view path);
/// The extension with its dot, or empty if there is none.
std::string_view extension_of(std::string_view path);
std::string_view without_extension(std::string_view path);
bool is_inside(std::string_view path, std::string_view folder);

std::string current_folder();
std::optional<std::string> real_path(const std::string& path);
bool exists(const std::string& path);
bool is_regular_file(const std::string& path);
bool is_executable(const std::string& path);
/// Searches as execvp would from `cwd`. Symbolic links are kept.
std::optional<std::string> find_program(std::string_view name, std::string_view search_path,
                                        std::string_view cwd);
/// Names only, in no order; empty if the folder cannot be read.
std::vector<std::string> list_folder(const std::string& folder);

std::optional<std::string> try_read_file(const std::string& path);
/// Reads only a regular file of at most `largest` bytes, so it never blocks on a pipe.
std::optional<std::string> try_read_file(const std::string& path, std::uint64_t largest);
std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view bytes);
/// Readers see the old file or the new one, never a part.
void write_file_atomically(const std::string& path, std::string_view bytes, unsigned mode = 0644);
/// Like rename, and as atomic for readers of `to`, but it also crosses filesystems.
void move_file(const std::string& from, const std::string& to);
void make_folders(const std::string& path);
/// The bytes in all the files under a folder.
std::uint64_t tree_size(const std::string& folder);
/// Best effort; does not follow links.
void remove_tree(const std::string& path);

/// A new private folder that is removed, with its content, at the end of the scope.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::string& parent = "/tmp", std::string_view prefix = "cubake-");
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { remove_tree(path_); }

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return join_path(path_, name); }

 private:
  std::string path_;
};

}  // namespace cubake
