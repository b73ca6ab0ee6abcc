#pragma once
// The folders of `--debug DIR`: one for each build, in it one for each command, and in that one
// for each step. They hold source text and raw flags, so only their owner can read them.

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace cubake {

/// Without `--debug`, every call does nothing. No call throws, and all are thread-safe.
class DebugFolder {
 public:
  DebugFolder() = default;
  /// Makes `debug_dir`/1, or the next free number. With an empty `debug_dir`, debugging is off.
  static DebugFolder for_build(const std::string& debug_dir);

  bool is_on() const { return first_error_ != nullptr; }
  const std::string& path() const { return path_; }
  /// Why something could not be kept, here or anywhere else in the build; empty if all was.
  std::string first_error() const;

  /// Makes a new folder inside this one. A name that is taken gets a suffix: `a.cu`, `a.cu-2`.
  DebugFolder make_child(std::string_view name) const;
  /// Adds to a file of this folder. No text makes no file.
  void append(std::string_view name, std::string_view text, unsigned mode = 0600) const;
  void copy_in(const std::string& folder, std::string_view name) const;

 private:
  struct FirstError;
  /// Makes the first folder among `name_of(1)`, `name_of(2)` and so on that does not exist.
  DebugFolder make_first_free(const std::function<std::string(unsigned)>& name_of) const;
  void attempt(const std::function<void()>& write) const;

  std::string path_;
  std::shared_ptr<FirstError> first_error_;
};

}  // namespace cubake
