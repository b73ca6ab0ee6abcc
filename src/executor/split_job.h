#pragma once
// The compiles of a command with several sources, or under `--lazy` of one that also links. Each is
// a job of its own.

#include "compiler/compiler.h"
#include "executor/job.h"

namespace cubake {

class SplitJob {
 public:
  /// Called once all have ended, with their messages together and the first failure's status.
  /// There is no outcome if one of them can run only in the caller.
  using OnEnd = std::function<void(std::optional<Outcome>)>;

  /// `sources` are the parts of a command that does not defer kernels.
  SplitJob(BuildContext& build, const Compile& compile, const std::vector<Command>& sources,
           const Caller& caller, OnEnd on_end);

  void cancel();
  /// It reads the objects, which last as long as this does.
  const Command& link() const { return parts_.link; }

 private:
  void add_part();
  void end_part(size_t index, Outcome outcome);

  BuildContext& build_;
  const TemporaryFolder folder_;
  const OnEnd on_end_;
  const bool stops_at_failure_;
  const bool defers_kernels_;
  const Caller caller_;
  const SplitLink parts_;
  std::vector<std::shared_ptr<Job>> jobs_;
  std::map<size_t, Outcome> outcomes_;
  bool needs_caller_ = false;
};

}  // namespace cubake
