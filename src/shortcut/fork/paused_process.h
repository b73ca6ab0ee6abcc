#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "run/runner.h"
#include "shortcut/fork/protocol.h"
#include "support/fd.h"

namespace cubake {

/// A tool that is paused at the end of a prefix, and forks to go on with the rest of a file. It
/// ends with this object, or with this process. No tool's binary is changed.
class PausedProcess {
 public:
  /// Runs `command` until it has read `start_path`, then searches its memory for `texts`. Throws
  /// Error if it ends or is stopped before. Files of its own go in `folder`.
  PausedProcess(const Command& command, const std::string& start_path, const Words& texts,
                std::string folder, StepContext& context);
  ~PausedProcess();

  /// What the tool printed and used up to the pause.
  const Outcome& start() const { return start_; }
  bool found(size_t text) const { return ((found_ >> text) & 1U) != 0; }
  /// 0 once the tool has gone.
  pid_t group() const { return group_; }

  /// Runs a copy to its end; several may run at once. Throws Error if the tool has gone.
  Outcome resume(const std::string& input, const Words& values, StepContext& context);

 private:
  struct Copy {
    pid_t pid = 0;
    std::optional<forking::Reply> end;
  };

  void monitor(const Command& command, Fd tools_end);
  void take(const forking::Reply& reply);
  void send(const Words& fields) const;
  void end();

  std::string folder_;
  Fd socket_;
  Outcome start_;
  std::uint32_t found_ = 0;
  std::atomic<pid_t> group_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool ready_ = false;
  bool gone_ = false;
  int runs_ = 0;
  std::map<int, Copy> copies_;
  std::thread monitor_;  ///< A process dies with the thread that started it, so it has its own.
};

}  // namespace cubake
