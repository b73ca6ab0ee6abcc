#include "executor/debug_folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <mutex>

#include "support/error.h"
#include "support/fd.h"
#include "support/files.h"
#include "support/text.h"

namespace cubake {

struct DebugFolder::FirstError {
  std::mutex mutex;
  std::string text;
};

DebugFolder DebugFolder::for_build(const std::string& debug_dir) {
  if (debug_dir.empty()) return {};
  DebugFolder parent;
  parent.path_ = debug_dir;
  parent.first_error_ = std::make_shared<FirstError>();
  return parent.make_first_free([](unsigned number) { return std::to_string(number); });
}

std::string DebugFolder::first_error() const {
  if (!is_on()) return "";
  const std::scoped_lock lock(first_error_->mutex);
  return first_error_->text;
}

void DebugFolder::attempt(const std::function<void()>& write) const {
  if (!is_on()) return;
  try {
    write();
  } catch (const std::exception& error) {
    const std::scoped_lock lock(first_error_->mutex);
    if (first_error_->text.empty()) first_error_->text = error.what();
  }
}

DebugFolder DebugFolder::make_first_free(
    const std::function<std::string(unsigned)>& name_of) const {
  DebugFolder child = *this;
  attempt([&] {
    for (unsigned number = 1;; ++number) {
      child.path_ = join_path(path_, name_of(number));
      if (::mkdir(child.path_.c_str(), 0700) == 0) return;
      if (errno != EEXIST) throw system_error("cannot make " + child.path_);
    }
  });
  return child;
}

DebugFolder DebugFolder::make_child(std::string_view name) const {
  constexpr size_t kLongestName = 100;
  return make_first_free([&](unsigned number) {
    const std::string stem = replace_all(printable(name), "/", "_").substr(0, kLongestName);
    return number == 1 ? stem : stem + '-' + std::to_string(number);
  });
}

void DebugFolder::append(std::string_view name, std::string_view text, unsigned mode) const {
  if (text.empty()) return;
  attempt([&] {
    const std::string path = join_path(path_, name);
    const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, mode));
    if (!file || !write_all(file.get(), text)) throw system_error("cannot write " + path);
  });
}

void DebugFolder::copy_in(const std::string& folder, std::string_view name) const {
  using std::filesystem::copy_options;
  attempt([&] {
    std::filesystem::copy(folder, join_path(path_, name),
                          copy_options::recursive | copy_options::copy_symlinks);
  });
}

}  // namespace cubake
