#pragma once
// The engine's end of the socket. It never blocks on a client.

#include <poll.h>
#include <sys/types.h>

#include <cstdint>
#include <map>
#include <vector>

#include "capture/protocol.h"
#include "support/fd.h"

namespace cubake {

enum class ClientId : std::uint64_t {};

class ClientHandler {
 public:
  virtual ~ClientHandler() = default;
  virtual void on_request(ClientId client, pid_t pid, Request request) = 0;
  /// After Verdict::kRunIt.
  virtual void on_outcome(ClientId client, const Outcome& outcome) = 0;
  virtual void on_gone(ClientId client) = 0;
};

class Clients {
 public:
  Clients(Fd listener, unsigned limit) : listener_(std::move(listener)), limit_(limit) {}

  /// Appends what to wait for; `serve` takes the same entries back, once polled.
  void add_to_poll(std::vector<pollfd>& entries);
  void serve(const pollfd* entries, ClientHandler& handler);
  /// Does nothing if the client is gone.
  void reply(ClientId client, const Reply& reply);
  /// Serves what has arrived by now, without waiting.
  void drain(ClientHandler& handler);

 private:
  struct Connection {
    Fd socket;
    pid_t pid = 0;
    bool has_asked = false;
    std::string received;
    std::string unsent;
  };

  void accept_all();
  /// False once the connection is over.
  bool receive(ClientId client, Connection& connection, ClientHandler& handler);
  static void flush(Connection& connection);

  Fd listener_;
  const unsigned limit_;
  std::map<ClientId, Connection> connections_;
  std::vector<ClientId> polled_;
  std::uint64_t last_id_ = 0;
  Seconds accept_again_at_ = 0;
};

}  // namespace cubake
