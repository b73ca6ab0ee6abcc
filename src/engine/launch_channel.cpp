#include "engine/launch_channel.h"

#include <sys/socket.h>

#include "support/error.h"

namespace cubake {

std::pair<LaunchChannel, LaunchChannel> LaunchChannel::make_pair() {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    throw system_error("cannot start the engine");
  }
  std::pair<LaunchChannel, LaunchChannel> pair;
  pair.first.fd_ = Fd(ends[0]);
  pair.second.fd_ = Fd(ends[1]);
  return pair;
}

void LaunchChannel::send(const LaunchEvent& event) {
  ::send(fd(), &event, sizeof event, MSG_NOSIGNAL);
}

std::optional<LaunchEvent> LaunchChannel::receive() {
  LaunchEvent event{};
  ssize_t got = 0;
  while ((got = ::recv(fd(), &event, sizeof event, 0)) < 0 && errno == EINTR) {
  }
  return got == sizeof event ? std::optional(event) : std::nullopt;
}

}  // namespace cubake
