#include "engine/clients.h"

#include <sys/socket.h>

#include "support/error.h"

namespace cubake {

void Clients::add_to_poll(std::vector<pollfd>& entries) {
  const bool accepting = connections_.size() < limit_ && monotonic_now() >= accept_again_at_;
  entries.push_back({accepting ? listener_.get() : -1, POLLIN, 0});
  polled_.clear();
  for (const auto& [client, connection] : connections_) {
    const short events = connection.unsent.empty() ? POLLIN : POLLIN | POLLOUT;
    entries.push_back({connection.socket.get(), events, 0});
    polled_.push_back(client);
  }
}

void Clients::serve(const pollfd* entries, ClientHandler& handler) {
  for (size_t i = 0; i < polled_.size(); ++i) {
    if (entries[i + 1].revents == 0) continue;
    Connection& connection = connections_.at(polled_[i]);
    flush(connection);
    if (!receive(polled_[i], connection, handler)) {
      connections_.erase(polled_[i]);
      handler.on_gone(polled_[i]);
    }
  }
  if (entries[0].revents != 0) accept_all();
}

void Clients::accept_all() {
  while (connections_.size() < limit_) {
    Fd socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket) {
      if (errno == EMFILE || errno == ENFILE) accept_again_at_ = monotonic_now() + 0.1;
      return;
    }
    // The folder is private already; this also holds if its mode is changed.
    ucred peer{};
    socklen_t size = sizeof peer;
    ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
    if (size != sizeof peer || peer.uid != ::geteuid()) continue;
    connections_[ClientId{++last_id_}] = {std::move(socket), peer.pid};
  }
}

bool Clients::receive(ClientId client, Connection& connection, ClientHandler& handler) {
  char buffer[65536];
  const ssize_t got = ::read(connection.socket.get(), buffer, sizeof buffer);
  if (got <= 0) return got < 0 && (errno == EAGAIN || errno == EINTR);
  connection.received.append(buffer, got);
  while (true) {
    std::optional<Request> request;
    Outcome outcome;
    try {
      const auto frame = take_frame(connection.received);
      if (!frame) return true;
      connection.received.shrink_to_fit();
      if (std::exchange(connection.has_asked, true)) {
        outcome = decode_outcome(*frame);
      } else {
        request = decode_request(*frame);
      }
    } catch (const Error&) {
      return false;  // A client of another version runs its command plainly.
    }
    request ? handler.on_request(client, connection.pid, std::move(*request))
            : handler.on_outcome(client, outcome);
  }
}

void Clients::reply(ClientId client, const Reply& reply) {
  const auto found = connections_.find(client);
  if (found == connections_.end()) return;
  found->second.unsent += encode(reply);
  flush(found->second);
}

void Clients::flush(Connection& connection) {
  std::string& unsent = connection.unsent;
  if (unsent.empty()) return;
  const ssize_t sent = ::send(connection.socket.get(), unsent.data(), unsent.size(), MSG_NOSIGNAL);
  if (sent >= 0) {
    unsent.erase(0, sent);
  } else if (errno != EAGAIN && errno != EINTR) {
    unsent.clear();
  }
}

void Clients::drain(ClientHandler& handler) {
  accept_all();
  std::vector<pollfd> entries;
  add_to_poll(entries);
  if (::poll(entries.data(), entries.size(), 0) > 0) serve(entries.data(), handler);
}

}  // namespace cubake
