#pragma once
// Tells the user what is worth knowing while a build runs: trouble with the cluster or the remote
// cache, idle cores, targets that `--arch` would save, and what a stalled build waits for.

#include <set>

#include "engine/arch_hint.h"
#include "engine/setup.h"
#include "executor/build_context.h"
#include "stall/stall_watch.h"

namespace cubake {

class Advisor {
 public:
  Advisor(const EngineSetup& setup, BuildContext& build, Display& display);

  /// Sees each compile as the build gave it.
  void observe(const Compile& compile);
  /// Called a few times a second.
  void advise(const Progress& progress);
  /// Says what has changed about the cluster since the last call.
  void report_cluster();
  void add_closing_notes();
  /// Shows a line that the build itself has sent.
  void say_once(const std::string& line);

 private:
  /// Says `text` once, and repeats it in the closing lines.
  void warn(const std::string& text);
  void warn_of_idle_cores();
  void suggest_arch(Seconds time_left);
  void suggest_lazy(const Progress& progress);
  void report_stall(const Progress& progress);

  const EngineSetup& setup_;
  BuildContext& build_;
  Display& display_;
  std::set<std::string> said_;
  StallWatch stalls_;
  TargetCounts targets_;
  Cluster::Status cluster_;  ///< As last reported.
  bool suggested_arch_ = false;
  bool suggested_lazy_ = false;
};

}  // namespace cubake
