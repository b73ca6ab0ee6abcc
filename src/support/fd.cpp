#include "support/fd.h"

#include <poll.h>
#include <sys/stat.h>

#include <algorithm>

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace cubake {

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd writable{fd, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

std::string read_all(int fd) {
  struct stat info {};
  const size_t expected = ::fstat(fd, &info) == 0 ? info.st_size : 0;
  std::string bytes(std::max<size_t>(expected + 1, 4096), '\0');
  size_t used = 0;
  while (true) {
    if (used == bytes.size()) bytes.resize(used * 2);
    const ssize_t got = ::read(fd, bytes.data() + used, bytes.size() - used);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) throw system_error("cannot read");
    if (got > 0) used += got;
  }
  bytes.resize(used);
  return bytes;
}

void close_inherited_descriptors() {
  for (const std::string& name : list_folder("/proc/self/fd")) {
    const int descriptor = parse_number<int>(name).value_or(0);
    if (descriptor > STDERR_FILENO) ::close(descriptor);
  }
}

void complain(std::string_view line) {
  write_all(STDERR_FILENO, "cubake: " + printable(line) + '\n');
}

}  // namespace cubake
