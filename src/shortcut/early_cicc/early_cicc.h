#pragma once
// cicc waits for cudafe++ only for the module's id, which it can work out by itself. So the two run
// side by side, and cicc runs again if the ids turn out to differ, as random ones do.

#include <atomic>
#include <functional>
#include <mutex>
#include <set>

#include "plan/plan.h"
#include "run/runner.h"

namespace cubake {

class EarlyCicc {
 public:
  /// Runs a step with a runner, unless the cache has it.
  using RunCached = std::function<StepResult(const Step&, Runner&, StepContext&)>;

  /// If `has_spare_slots`, lets the plan's runs of cicc start before cudafe++ has ended.
  void rewrite(Plan& plan, bool has_spare_slots);
  /// Call it when a step has ended. It never waits.
  void note_end(const Step& step);
  /// Runs any step of the plan with `inner`. Thread-safe.
  StepResult run(const Step& step, Runner& inner, StepContext& context, const RunCached& run);

 private:
  class Context;

  void note_source_path();

  Step front_end_;
  std::string source_path_;
  bool is_on_ = false;
  std::atomic<bool> has_id_ = false;
  std::atomic<bool> is_in_vain_ = false;
  std::mutex mutex_;
  std::set<pid_t> groups_;  ///< Of the early runs.
};

}  // namespace cubake
