// system and popen. libc starts their shell by a call that no library can watch, with the
// program's own environment. If that has lost capture's variables, the command line sets them:
// swapping `environ` for the length of the call would race with other threads.

#include <alloca.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "capture/preload/child_environment.h"
#include "capture/preload/decision.h"

namespace cubake {
namespace {

constexpr size_t kLongestArgument = 128 * 1024;  // Linux's limit.

class ShellLine {
 public:
  ShellLine() = default;
  ShellLine(const ShellLine&) = delete;
  ShellLine& operator=(const ShellLine&) = delete;
  ~ShellLine() { ::free(bytes_); }

  void add(std::string_view text) {
    if (size_ == 0) bytes_ = static_cast<char*>(::malloc(kLongestArgument));
    if (bytes_ != nullptr && size_ + text.size() < kLongestArgument) {
      concatenate(bytes_ + size_, {text});
    }
    size_ += text.size();
  }
  void add_quoted(std::string_view text) {
    add(" '");
    for (const char& c : text) add(c == '\'' ? "'\\''" : std::string_view(&c, 1));
    add("'");
  }
  bool empty() const { return size_ == 0; }
  /// Null if it is empty or did not fit.
  const char* get() const { return size_ < kLongestArgument ? bytes_ : nullptr; }

 private:
  char* bytes_ = nullptr;
  size_t size_ = 0;
};

bool is_in_environ(const char* entry) {
  for (Strings own = environ; own != nullptr && *own != nullptr; ++own) {
    if (*own == entry) return true;
  }
  return false;
}

const char* watched_command(const char* command, ShellLine& line) {
  if (command == nullptr || !preload_state().active || !launch_is_there()) return command;
  void* room = alloca(room_for_environment(environ, ""));
  for (Strings entry = watched_environment(environ, "", room); *entry != nullptr; ++entry) {
    if (is_in_environ(*entry)) continue;
    if (line.empty()) line.add("export");
    line.add_quoted(*entry);
  }
  if (line.empty()) return command;
  line.add("; exec /bin/sh -c");
  line.add_quoted(command);
  line.add(" sh");
  return line.get() != nullptr ? line.get() : command;
}

bool refuses_shell() {
  if (!preload_state().active || !is_look_ahead_process()) return false;
  errno = EPERM;
  return true;
}

}  // namespace
}  // namespace cubake

#pragma GCC visibility push(default)
extern "C" {

int system(const char* command) {
  if (cubake::refuses_shell()) return -1;
  cubake::ShellLine line;
  return cubake::preload_state().system(cubake::watched_command(command, line));
}

FILE* popen(const char* command, const char* mode) {
  if (cubake::refuses_shell()) return nullptr;
  cubake::ShellLine line;
  return cubake::preload_state().popen(cubake::watched_command(command, line), mode);
}

}  // extern "C"
#pragma GCC visibility pop
