#pragma once
// Learned times and memory, by tool and file, from this build and from earlier ones.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "schedule/scheduler.h"

namespace cubake {

/// Identifies a step. The history uses only the end of `source`, which is the same in any build
/// folder.
struct StepName {
  std::string tool;    ///< name_of(StepKind), "link", or "edge" for ninja's other commands.
  std::string source;  ///< Absolute.
  std::string target;
  // The rest says how large a step is likely to be that has not been seen. Zero is unknown.
  Bytes own_text = 0;  ///< Of the source and the headers beside it.
  Bytes input = 0;     ///< Of the PTX for ptxas, and of the preprocessed text for a parser.
  bool has_large_headers = false;  ///< Its time goes to libraries, and so is easier to foresee.
  /// For a C++ file, the time of its headers as a share of the time of torch's whole API.
  double header_weight = 1;
  /// Its time as a multiple of a plain run's. Above 1, it prepares what other steps will wait for.
  double time_factor = 1;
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
  /// Preprocessing is the first work to end, and so the first to show how fast this machine parses.
  void learn_preprocessing(Bytes output, Seconds duration);
  /// How long ptxas takes in this build, for each second of the cicc before it.
  double ptxas_per_cicc() const;
  /// Names the running steps that will take longer than their estimates, and how long. The short
  /// steps end first, so an average without these would be too low.
  void set_overdue(const std::vector<std::pair<StepName, Seconds>>& steps);
  /// Merges with what other builds have saved meanwhile. Best effort.
  void save();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cubake
