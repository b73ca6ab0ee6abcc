#pragma once
// Decides whether a tree of processes is making progress. It reads no file and no clock.

#include <sys/types.h>

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "support/units.h"

namespace cubake::stall {

/// For how long a command has to stand still before it counts as stalled.
constexpr Seconds kStallTime = 15;

/// One process's counters, each since its start.
struct Counters {
  Seconds cpu = 0;
  Bytes read = 0;  ///< TLS libraries' reads count; what `recv` gets does not.
  Bytes written = 0;
  Bytes resident = 0;
  std::uint64_t wakeups = 0;  ///< Of its main thread.
  bool runnable = false;
};

/// What the machine's network devices have received, for whichever process.
struct Traffic {
  Bytes loopback = 0;
  Bytes others = 0;
};

struct Activity {
  Seconds time = 0;
  std::map<pid_t, Counters> processes;
  Traffic received;
};

/// The bytes that each socket has received, by its inode.
using SocketCounters = std::map<std::uint64_t, Bytes>;

class StallDetector {
 public:
  void observe(Activity activity);
  /// These cost more to read, and so are wanted less often.
  bool wants_sockets(Seconds now) const;
  void observe_sockets(Seconds now, SocketCounters counters);

  /// Zero until kStallTime has passed with next to nothing done.
  Seconds still_for() const;
  /// It keeps waking up, as a loop that looks for a file does.
  bool polls(pid_t pid) const;
  /// Whether data comes in at a fair rate; nothing if the socket has no counter.
  std::optional<bool> receives(std::uint64_t socket) const;
  /// Nearly each time that it woke, a fair amount had just come in: the trace that a download
  /// leaves when no counter of the process shows it.
  bool is_fed(pid_t pid, bool by_loopback) const;

 private:
  /// What happened between two observations.
  struct Interval {
    Seconds start = 0;
    Seconds cpu = 0;
    Bytes bytes = 0;
    bool new_processes = false;
    bool runnable = false;
    std::vector<pid_t> woken;
    std::vector<pid_t> readers;
    Traffic received;
  };

  bool window_is_quiet() const;

  std::optional<Activity> last_;
  std::deque<Interval> window_;
  std::deque<std::pair<Seconds, SocketCounters>> sockets_;
  std::optional<Seconds> still_since_;
};

}  // namespace cubake::stall
