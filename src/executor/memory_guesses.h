#pragma once
// Until a step of a tool has ended, its memory is only a cautious guess. This lowers the guess to
// what the tool's running steps show, so that it does not leave cores idle for their whole time.

#include <map>
#include <string>

#include "schedule/scheduler.h"

namespace cubake {

class MemoryGuesses {
 public:
  /// Starts a round of calls to `observe`, one for each running step whose memory is a guess.
  void begin_round();
  void observe(TaskId task, const std::string& tool, Seconds age, Bytes peak);
  /// What a step of the tool should get in place of `guess`. While no step of the tool runs, only
  /// the one that `is_first` gets less.
  Bytes lowered(const std::string& tool, Bytes guess, bool is_first) const;

 private:
  struct Growth {
    Seconds age = 0;
    Bytes peak = 0;
    std::optional<double> rate;  ///< In bytes a second, up to `age`.
  };

  std::map<TaskId, Growth> steps_;
  std::map<TaskId, Growth> earlier_;
  /// The most that a running step is heading for. Nothing while all are too young to tell.
  std::map<std::string, std::optional<Bytes>> tools_;
};

}  // namespace cubake
