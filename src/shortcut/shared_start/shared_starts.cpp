#include <map>
#include <mutex>
#include <set>

#include "shortcut/shared_start/sharing.h"
#include "shortcut/shortcuts.h"

namespace cubake {
namespace {

class SharingByKind : public SharedStarts {
 public:
  SharingByKind(Runner& inner, const Settings& settings, const std::string& scratch)
      : inner_(inner) {
    if (!settings.shortcuts) return;
    const auto is_busy = [this, slots = settings.jobs.value_or(1)] {
      const std::lock_guard lock(mutex_);
      return compiles_.size() > slots;
    };
    const SharingSetup setup{inner, shared_work_, scratch, is_busy, KeptHeaders(settings)};
    by_step_[StepKind::kFrontEnd] = share_front_ends(setup);
    by_step_[StepKind::kHostCompile] = share_host_compiles(setup);
    by_step_[StepKind::kCompile] = share_twins(share_compiles(setup), setup);
    by_step_[StepKind::kPreprocess] = share_preprocessors(setup);
  }

  StepResult run(const Step& step, StepContext& context) override {
    const auto sharing = by_step_.find(step.kind);
    return (sharing != by_step_.end() ? *sharing->second : inner_).run(step, context);
  }

  void expect(const Plan& plan) override {
    for (const Step& step : plan.steps) {
      if (const auto sharing = by_step_.find(step.kind); sharing != by_step_.end())
        sharing->second->expect(plan, step);
      const std::lock_guard lock(mutex_);
      compiles_.insert(step.work_folder);
    }
  }

  void forget(const std::string& work_folder) override {
    for (const auto& [kind, sharing] : by_step_) sharing->forget(work_folder);
    const std::lock_guard lock(mutex_);
    compiles_.erase(work_folder);
  }

  std::vector<pid_t> resident_groups() override { return shared_work_.resident_groups(); }
  bool release_memory() override { return shared_work_.release_memory(); }

 private:
  Runner& inner_;
  std::mutex mutex_;
  std::set<std::string> compiles_;  ///< The work folders of those that have not ended.
  SharedWorkPool shared_work_;
  std::map<StepKind, std::unique_ptr<Sharing>> by_step_;
};

}  // namespace

std::unique_ptr<SharedStarts> make_shared_starts(Runner& inner, const Settings& settings,
                                                 const std::string& scratch) {
  return std::make_unique<SharingByKind>(inner, settings, scratch);
}

}  // namespace cubake
