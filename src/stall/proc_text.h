#pragma once
// The text formats of /proc that tell what a process waits on. What makes no sense is left out.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stall/stall_detector.h"

namespace cubake::stall {

enum class SocketState : std::uint8_t { kOpen, kConnecting, kListening, kOther };

struct SocketRow {
  std::uint64_t inode = 0;
  SocketState state = SocketState::kOther;
  unsigned local_port = 0;
  std::string peer_host;  ///< In figures; an IPv6 address has its brackets.
  unsigned peer_port = 0;
};

/// /proc/net/tcp, tcp6, udp and udp6
std::vector<SocketRow> parse_sockets(std::string_view text);
/// /proc/net/dev
Traffic parse_traffic(std::string_view text);

struct LockRow {
  pid_t pid = 0;  ///< Not positive if the kernel cannot name it.
  std::uint64_t inode = 0;
  bool waits = false;
};

/// /proc/locks
std::vector<LockRow> parse_locks(std::string_view text);

enum class Wait : std::uint8_t {
  kUnknown,
  kSleep,
  kChild,
  kRead,  ///< From a socket or a terminal; with a descriptor, from anything.
  kPipeRead,
  kPipeWrite,
  kPoll,    ///< On a few descriptors, as a read with a timeout is.
  kEvents,  ///< In an event loop, or on other threads.
};

struct Blocked {
  Wait wait = Wait::kUnknown;
  std::optional<int> descriptor;
};

/// /proc/PID/syscall says most, but many systems show it only to a process's ancestors.
Blocked parse_blocked(std::string_view syscall, std::string_view wchan);

}  // namespace cubake::stall
