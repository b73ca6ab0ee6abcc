#include "system/magic_links.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include "support/fd.h"
#include "support/text.h"

namespace cubake {

bool leads_through_magic_link(const std::string& folder) {
  // Before Linux 5.6, only the spelling can tell.
  if (folder.starts_with("/proc/") && contains_any(folder + '/', {"/cwd/", "/root/"})) return true;
  // The headers of older systems lack openat2.
  constexpr long kOpenat2 = 437;
  constexpr std::uint64_t kNoMagicLinks = 2;
  const struct { std::uint64_t flags, mode, resolve; } how{O_PATH | O_CLOEXEC, 0, kNoMagicLinks};
  const Fd opened(
      static_cast<int>(::syscall(kOpenat2, AT_FDCWD, folder.c_str(), &how, sizeof how)));
  return !opened && errno == ELOOP;
}

}  // namespace cubake
