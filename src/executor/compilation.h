#pragma once
// One planned compile's work, phase by phase, in a private folder. Nothing that the build can see
// is touched before `publish`. The phases block, and throw Error when cubake cannot go on.

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "compiler/compiler.h"
#include "executor/debug_folder.h"
#include "executor/pipeline.h"
#include "executor/task.h"
#include "lazy/defer/deferral.h"
#include "report/record.h"
#include "shortcut/early_cicc/early_cicc.h"
#include "shortcut/late_fatbin/early_host.h"
#include "support/files.h"

namespace cubake {

class Compilation {
 public:
  Compilation(const Compile& compile, Pipeline& pipeline, const std::string& scratch,
              DebugFolder debug);
  ~Compilation();

  /// Finds the result in the cache, or else makes the plan.
  void prepare();
  bool is_hit() const { return hit_; }
  bool was_fetched() const { return total_.was_fetched; }
  Seconds time_saved() const { return total_.saved; }
  /// A wrapper may see only the plain command's steps, which rules out shortcuts and look-ahead.
  bool runs_wrapper() const { return plan_.runs_wrapper; }
  const std::string& miss_reason() const { return miss_reason_; }
  /// Gives a step's task the sizes from which its time is estimated.
  void describe_size(size_t index, Task& task) const;
  /// Under --verify, the last step is the plain command.
  size_t step_count() const { return outcomes_.size(); }
  const Step& step(size_t index) const {
    return is_reference(index) ? reference_ : plan_.steps[index];
  }

  /// Thread-safe.
  StepResult run_step(size_t index, StepContext& context);
  void set_result(size_t index, StepResult result);
  /// A source included a name such as `/dev/stdin`, so only the caller can compile it.
  bool used_own_streams() const { return used_own_streams_; }
  /// Whether a step has failed, and a shortcut may be the cause.
  bool has_doubtful_failure() const;
  bool defers_kernels() const { return deferral_.has_value(); }
  /// Why the kernels cannot be deferred, once `prepare` or a step has found that. Else it is empty.
  std::string obstacle_to_deferring() const {
    return deferral_ ? deferral_->obstacle() : obstacle_;
  }
  bool has_differing_kernel() const { return deferral_ && deferral_->has_found_difference(); }

  /// The outcome of the earliest step that has failed.
  Outcome first_failure() const;

  /// Once no step runs: settles the outcome, and stores it if it is a success.
  void conclude(bool stamp_inputs);
  const Outcome& outcome() const { return total_.outcome; }
  const std::vector<HeaderCost>& header_costs() const { return header_costs_; }
  const std::vector<KernelResources>& kernels() const { return kernels_; }
  std::optional<std::string> changed_input() const;
  void publish(unsigned umask) const;

 private:
  bool is_reference(size_t index) const { return index == plan_.steps.size(); }
  bool may_take_shortcuts() const { return !runs_wrapper() && compile_.other_output.empty(); }
  StepResult run_in_pipeline(size_t index, StepContext& context);
  StepResult run_deferring(const Step& step, StepContext& context);
  StepResult run_cached(const Step& step, Runner& runner, StepContext& context);
  // No two runs give the same precompiled header.
  bool has_reference() const {
    return pipeline_.settings.verify && !deferral_ && compile_.other_output != "pch";
  }
  void keep_work_folder();
  void gather_outcome();
  void compare_with_reference();
  void stage_remaining_outputs();
  void measure_headers();
  void list_kernels();
  void remove_intermediates() const;

  const Compile compile_;
  const Compiler& compiler_;
  Pipeline& pipeline_;
  const TemporaryFolder folder_;
  const DebugFolder debug_;
  std::unique_ptr<CachedCompile> cached_;
  std::unique_ptr<Runner> kept_includes_;
  Plan plan_;
  std::optional<lazy::Deferral> deferral_;
  EarlyCicc early_cicc_;
  EarlyHost early_host_;
  std::string obstacle_;
  Step reference_;
  std::vector<std::optional<Outcome>> outcomes_;
  std::set<size_t> certain_failures_;
  std::mutex accesses_mutex_;
  StepResult total_;
  std::vector<HeaderCost> header_costs_;
  std::vector<KernelResources> kernels_;
  std::string miss_reason_;
  Bytes own_text_ = 0;
  double header_weight_ = 1;
  bool has_large_headers_ = false;
  bool hit_ = false;
  bool kept_work_folder_ = false;
  bool used_own_streams_ = false;
};

}  // namespace cubake
