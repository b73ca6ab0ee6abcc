// Preloaded into a program that runs in a mirror, to give it the name of the mirrored folder. The
// hooks take the C library's names by assembler labels.

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "support/mirror/variable.h"
#include "support/raw_environment.h"

namespace cubake {

#pragma GCC visibility push(default)
char* hook_getcwd(char*, size_t) __asm__("getcwd");
char* hook_getcwd_chk(char*, size_t, size_t) __asm__("__getcwd_chk");
char* hook_get_current_dir_name() __asm__("get_current_dir_name");
#pragma GCC visibility pop

char* hook_getcwd(char* buffer, size_t size) {
  char folder[PATH_MAX];
  if (::syscall(SYS_getcwd, folder, sizeof folder) < 0) return nullptr;
  // Not by getenv, since the cache would take the variable for an input of the compiler.
  const char* variable = find_variable(kMirrorVariable);
  const std::string_view root = variable != nullptr ? variable : "";
  const bool is_mirror = std::string_view(folder).starts_with(root) && folder[root.size()] == '/';
  const char* name = is_mirror ? folder + root.size() : folder;
  const size_t needed = std::strlen(name) + 1;
  if (buffer == nullptr && size == 0) size = needed;
  if (size < needed) {
    errno = size == 0 ? EINVAL : ERANGE;
    return nullptr;
  }
  if (buffer == nullptr) buffer = static_cast<char*>(std::malloc(size));
  return buffer != nullptr ? static_cast<char*>(std::memcpy(buffer, name, needed)) : nullptr;
}

char* hook_getcwd_chk(char* buffer, size_t size, size_t) { return hook_getcwd(buffer, size); }

char* hook_get_current_dir_name() { return hook_getcwd(nullptr, 0); }

}  // namespace cubake
