#include "load/caller.h"

#include <poll.h>

#include "support/error.h"
#include "support/fd.h"
#include "support/text.h"

namespace cubake::load {

std::string hear_request() {
  std::string bytes;
  char buffer[1 << 14];
  while (!bytes.ends_with(std::string_view("\0\0", 2))) {
    const ssize_t size = ::read(STDIN_FILENO, buffer, sizeof buffer);
    if (size <= 0) throw Error("cubake-load is for the use of Python's cubake.load");
    bytes.append(buffer, size);
  }
  return bytes;
}

void tell(std::string_view kind, std::string_view text) {
  write_all(STDOUT_FILENO, std::string(kind) + '\0' + replace_all(text, {"\0", 1}, "") + '\0');
}

bool caller_is_gone(int milliseconds, int other) {
  pollfd entries[] = {{STDIN_FILENO, POLLIN, 0}, {other, POLLIN, 0}};
  return ::poll(entries, 2, milliseconds) > 0 && entries[0].revents != 0;
}

}  // namespace cubake::load
