#pragma once
// What ties the launching process to its engine.

#include <sys/types.h>

#include <atomic>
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

/// Carries events to the engine. Its end tells the engine that the launcher was killed.
class Lifeline {
 public:
  static std::pair<Lifeline, Lifeline> make_pair();

  /// Does nothing if the other end is gone.
  void send(const LaunchEvent& event);
  /// Blocks; nothing if the other end is gone.
  std::optional<LaunchEvent> receive();
  int fd() const { return fd_.get(); }

 private:
  Fd fd_;
};

/// The process groups of running steps, in memory that is shared across the fork, so that the
/// launcher can end them if the engine dies.
class StepGroups {
 public:
  StepGroups();
  StepGroups(const StepGroups&) = delete;
  StepGroups& operator=(const StepGroups&) = delete;
  ~StepGroups();

  /// 0 for `old_group` adds, and 0 for `new_group` removes. Thread-safe.
  void replace(pid_t old_group, pid_t new_group);
  void end_all();

 private:
  std::atomic<pid_t>* groups_;
};

}  // namespace cubake
