#pragma once
// The connection from the launching process to its engine.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <utility>

#include "support/command.h"
#include "support/fd.h"

namespace cubake {

struct LaunchEvent {
  enum Kind : std::uint8_t { kStarted, kInterrupted, kEnded } kind;
  pid_t pid = 0;      ///< kStarted: the user's command.
  ExitStatus status;  ///< kInterrupted: the signal. kEnded: the command's.
  Seconds cpu = 0;    ///< kEnded: of the command and all below it.
};

/// Carries events to the engine. If it closes, the engine knows that the launcher was killed.
class LaunchChannel {
 public:
  static std::pair<LaunchChannel, LaunchChannel> make_pair();

  /// Does nothing if the other end is gone.
  void send(const LaunchEvent& event);
  /// Blocks; nothing if the other end is gone.
  std::optional<LaunchEvent> receive();
  int fd() const { return fd_.get(); }

 private:
  Fd fd_;
};

}  // namespace cubake
