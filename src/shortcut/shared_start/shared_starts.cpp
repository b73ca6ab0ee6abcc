#include <limits>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "background/processes.h"
#include "shortcut/edited_source.h"
#include "shortcut/shared_start/sharing.h"
#include "shortcut/shortcuts.h"
#include "support/files.h"

namespace cubake {
namespace {

class SharingByKind : public SharedStarts {
 public:
  SharingByKind(Runner& inner, const Settings& settings, const std::string& scratch)
      : inner_(inner), settings_(settings), most_openings_(background::most_openings(settings)) {
    if (!settings.shortcuts) return;
    SharingSetup setup{inner,
                       shared_work_,
                       scratch,
                       settings.jobs.value_or(1),
                       [this] { return break_even(); },
                       KeptHeaders(settings),
                       [this](const Step& step) { ask_for_header(step); }};
    if (most_openings_ > 0)
      setup.ask_for_opening = std::bind_front(&SharingByKind::ask_for_opening, this);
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
    }
    const std::lock_guard lock(mutex_);
    compiles_.emplace(plan.steps.front().work_folder, plan.reference);
  }

  double time_factor(const Step& step) override {
    const auto sharing = by_step_.find(step.kind);
    return sharing != by_step_.end() ? sharing->second->time_factor(step) : 1;
  }

  void forget(const std::string& work_folder) override {
    for (const auto& [kind, sharing] : by_step_) sharing->forget(work_folder);
    {
      const std::lock_guard lock(mutex_);
      compiles_.erase(work_folder);
    }
    start_background_work();
  }

  void ask_for_keeping(const Step& step) override {
    const std::lock_guard lock(mutex_);
    wanted_headers_[step.kind == StepKind::kCompile] = compiles_.at(step.work_folder);
  }

  bool has_left_work() override {
    const std::lock_guard lock(mutex_);
    return asked_openings_.size() > wanted_openings_.size();
  }

  size_t count_compiles() override {
    const std::lock_guard lock(mutex_);
    return compiles_.size();
  }

  bool is_preparing() override { return shared_work_.has_unfinished_piece(); }
  std::vector<pid_t> resident_groups() override { return shared_work_.resident_groups(); }
  bool release_memory() override { return shared_work_.release_memory(); }

 private:
  bool is_busy() { return count_compiles() > settings_.jobs.value_or(1); }
  // A file that makes a header takes nearly twice as long as a plain one, and so do those that
  // wait. In a short build that may be the longest path, which only a large group makes up for.
  double break_even() {
    const auto compiles = static_cast<double>(count_compiles());
    const double slots = settings_.jobs.value_or(1);
    if (compiles <= slots || compiles + 1 < 1.75 * slots)
      return std::numeric_limits<double>::infinity();
    return compiles < 4 * slots ? slots / 3 : 0;
  }

  void ask_for_header(const Step& step) {
    ask_for_keeping(step);
    start_background_work();
  }

  void ask_for_opening(const Step& step, const std::string& lines) {
    {
      const std::lock_guard lock(mutex_);
      if (asked_openings_.size() == most_openings_ ||
          !asked_openings_.emplace(step.kind, lines).second)
        return;
      Command& command = wanted_openings_.emplace_back(compiles_.at(step.work_folder));
      command.env = command.env.with(kOpeningVariable, lines);
    }
    start_background_work();
  }

  // While compiles wait for a slot, the build needs its memory for itself. Work for other packages
  // waits for cores that are really idle, and two slots often share one.
  void start_background_work() {
    if (is_busy()) return;
    std::unique_lock lock(mutex_);
    std::vector<Command> commands;
    if (2 * compiles_.size() <= settings_.jobs.value_or(1))
      commands = std::exchange(wanted_openings_, {});
    std::erase_if(wanted_headers_, [&](const auto& wanted) {
      // After look-ahead, the build may have yet to make the folder.
      if (!exists(wanted.second.cwd)) return false;
      commands.push_back(wanted.second);
      return true;
    });
    lock.unlock();
    for (const Command& command : commands) background::start(settings_, command);
  }

  Runner& inner_;
  const Settings settings_;
  const size_t most_openings_;
  std::mutex mutex_;
  std::map<std::string, Command> compiles_;  ///< Those that have not ended, by work folder.
  std::map<bool, Command> wanted_headers_;   ///< The latest command, by whether it is plain C++.
  std::set<std::pair<StepKind, std::string>> asked_openings_;
  std::vector<Command> wanted_openings_;
  SharedWorkPool shared_work_;
  std::map<StepKind, std::unique_ptr<Sharing>> by_step_;
};

}  // namespace

std::unique_ptr<SharedStarts> make_shared_starts(Runner& inner, const Settings& settings,
                                                 const std::string& scratch) {
  return std::make_unique<SharingByKind>(inner, settings, scratch);
}

}  // namespace cubake
