#pragma once
// What each TCP socket has received. /proc does not have it, and the kernel's sock_diag does.

#include "stall/stall_detector.h"

namespace cubake::stall {

/// Those of this network namespace; none if the kernel does not tell.
SocketCounters read_socket_counters();

}  // namespace cubake::stall
