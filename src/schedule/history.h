#pragma once
// Learned times and memory, by tool and file, from this build and from earlier ones.

#include <memory>
#include <string>

#include "schedule/scheduler.h"

namespace cubake {

/// Identifies a step. The history uses only the end of `source`, which is the same in any build
/// folder.
struct StepName {
  std::string tool;    ///< name_of(StepKind), "link", or "edge" for ninja's other commands.
  std::string source;  ///< Absolute.
  std::string target;
};

class History {
 public:
  /// A missing or damaged file is an empty history. Nothing is read before the first `estimate`.
  explicit History(std::string path);
  ~History();

  /// A step that has not been seen gets its tool's average in this build, or else a cautious
  /// default.
  Estimate estimate(const StepName& step) const;
  void learn(const StepName& step, Estimate measured);
  /// Merges with what other builds have saved meanwhile. Best effort.
  void save();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cubake
