#include "engine/lifeline.h"

#include <sys/socket.h>

#include "support/error.h"

namespace cubake {

std::pair<Lifeline, Lifeline> Lifeline::make_pair() {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    throw system_error("cannot start the engine");
  }
  std::pair<Lifeline, Lifeline> pair;
  pair.first.fd_ = Fd(ends[0]);
  pair.second.fd_ = Fd(ends[1]);
  return pair;
}

void Lifeline::send(const LaunchEvent& event) { ::send(fd(), &event, sizeof event, MSG_NOSIGNAL); }

std::optional<LaunchEvent> Lifeline::receive() {
  LaunchEvent event{};
  ssize_t got = 0;
  while ((got = ::recv(fd(), &event, sizeof event, 0)) < 0 && errno == EINTR) {
  }
  return got == sizeof event ? std::optional(event) : std::nullopt;
}

}  // namespace cubake
