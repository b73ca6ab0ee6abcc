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
    const SharingSetup setup{inner, pieces_, scratch, is_busy, KeptHeaders(settings)};
    ways_[StepKind::kFrontEnd] = share_front_ends(setup);
    ways_[StepKind::kHostCompile] = share_host_compiles(setup);
    ways_[StepKind::kCompile] = share_twins(share_compiles(setup), setup);
    ways_[StepKind::kPreprocess] = share_preprocessors(setup);
  }

  StepResult run(const Step& step, StepContext& context) override {
    const auto way = ways_.find(step.kind);
    return (way != ways_.end() ? *way->second : inner_).run(step, context);
  }

  void expect(const Plan& plan) override {
    for (const Step& step : plan.steps) {
      if (const auto way = ways_.find(step.kind); way != ways_.end())
        way->second->expect(plan, step);
      const std::lock_guard lock(mutex_);
      compiles_.insert(step.work_folder);
    }
  }

  void forget(const std::string& work_folder) override {
    for (const auto& [kind, way] : ways_) way->forget(work_folder);
    const std::lock_guard lock(mutex_);
    compiles_.erase(work_folder);
  }

  std::vector<pid_t> resident_groups() override { return pieces_.resident_groups(); }
  bool release_memory() override { return pieces_.release_memory(); }

 private:
  Runner& inner_;
  std::mutex mutex_;
  std::set<std::string> compiles_;  ///< The work folders of those that have not ended.
  SharedWorkPool pieces_;
  std::map<StepKind, std::unique_ptr<Sharing>> ways_;
};

}  // namespace

std::unique_ptr<SharedStarts> make_shared_starts(Runner& inner, const Settings& settings,
                                                 const std::string& scratch) {
  return std::make_unique<SharingByKind>(inner, settings, scratch);
}

}  // namespace cubake
