// Takes from the look-ahead process every means of changing what the real build will find. The
// Python hook loads this library, and the work is done inside fork, before any of Python's own
// handlers can run.

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "capture/look_ahead/preload/kernel_rules.h"

namespace cubake {
namespace {

constexpr int kNotConfined = 125;  // The hook knows this status.

thread_local const char* scratch_folder = nullptr;
thread_local int channel = -1;

// A fork shares each open file, and its position, with its parent.
bool detach_descriptors() {
  const int nothing = ::open("/dev/null", O_RDWR);
  DIR* listing = ::opendir("/proc/self/fd");
  if (nothing < 0 || listing == nullptr) return false;
  bool done = true;
  while (const dirent* entry = ::readdir(listing)) {
    if (entry->d_name[0] == '.') continue;
    const int fd = static_cast<int>(std::strtol(entry->d_name, nullptr, 10));
    if (fd == nothing || fd == channel || fd == ::dirfd(listing)) continue;
    done &= ::dup3(nothing, fd, fd > STDERR_FILENO ? O_CLOEXEC : 0) == fd;
  }
  ::closedir(listing);
  if (nothing > STDERR_FILENO) ::close(nothing);
  return done;
}

// A write to shared memory then ends the look-ahead process.
bool protect_shared_memory() {
  FILE* maps = std::fopen("/proc/self/maps", "re");
  if (maps == nullptr) return false;
  bool done = true;
  char* line = nullptr;
  size_t room = 0;
  while (::getline(&line, &room, maps) > 0) {
    char* rest = line;
    const std::uintptr_t start = std::strtoull(rest, &rest, 16);
    const std::uintptr_t end = std::strtoull(rest + 1, &rest, 16);
    const char* mode = rest + 1;  // Such as "rw-s".
    if (mode[1] != 'w' || mode[3] != 's') continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    done &= ::mprotect(reinterpret_cast<void*>(start), end - start, PROT_READ) == 0;
  }
  std::free(line);
  return std::fclose(maps) == 0 && done;
}

void confine() {
  const char* folder = scratch_folder;
  if (folder == nullptr) return;
  scratch_folder = nullptr;
  const rlimit no_core{0, 0};
  if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::setrlimit(RLIMIT_CORE, &no_core) != 0 ||
      !detach_descriptors() || !protect_shared_memory() ||
      ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      (can_restrict_writes() && !restrict_writes_to(folder)) || !restrict_system_calls()) {
    ::_exit(kNotConfined);
  }
}

}  // namespace
}  // namespace cubake

#pragma GCC visibility push(default)
extern "C" {

/// Applies to this thread's forks until it is called with a null `scratch`. `channel` stays open.
/// Returns whether the kernel will refuse writes outside `scratch`.
int cubake_confine_forks(const char* scratch, int channel) {
  static bool is_registered = false;
  if (!is_registered) is_registered = ::pthread_atfork(nullptr, nullptr, cubake::confine) == 0;
  cubake::scratch_folder = scratch;
  cubake::channel = channel;
  return static_cast<int>(cubake::can_restrict_writes());
}

}  // extern "C"
#pragma GCC visibility pop
