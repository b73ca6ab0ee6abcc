#pragma once
// Ways to get a step's outputs with less work. The outputs are the plain step's, so what lies
// above a shortcut need not know of it.

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "config/settings.h"
#include "plan/plan.h"
#include "run/runner.h"

namespace cubake {

/// Work that steps share: precompiled headers and snapshots of a parser. All calls are thread-safe,
/// and all that it holds ends with it.
class SharedStarts : public Runner {
 public:
  /// A compile has been planned. Knowing what is to come lets it tell whether sharing will pay.
  virtual void expect(const Plan& plan) = 0;
  /// The step's likely time, as a multiple of a plain run's. It is below 1 if it uses shared work,
  /// and above if it prepares that. Quick.
  virtual double time_factor(const Step& step) = 0;
  /// That compile has ended, in whatever way.
  virtual void forget(const std::string& work_folder) = 0;
  /// Has the background prepare for the next edit of this step's source, when its compile has
  /// ended.
  virtual void ask_for_keeping(const Step& step) = 0;
  /// Whether the background has been given work for other packages.
  virtual bool has_left_work() = 0;
  /// How many are planned and have not ended.
  virtual size_t count_compiles() = 0;
  /// Whether a step is doing work that others may be waiting for.
  virtual bool is_preparing() = 0;
  /// The process groups that hold memory between steps; the engine counts it against the budget.
  virtual std::vector<pid_t> resident_groups() = 0;
  /// Memory is short: ends one paused process that no step is using. False if there is none.
  virtual bool release_memory() = 0;
};

/// `scratch` is a private folder that lasts as long as the build. `settings.jobs` is the number of
/// steps that really run at once.
std::unique_ptr<SharedStarts> make_shared_starts(Runner& inner, const Settings& settings,
                                                 const std::string& scratch);

/// Drops the header declarations that a file does not use before `inner` parses it.
std::unique_ptr<Runner> make_dropping_runner(Runner& inner, const Settings& settings);

/// Lets cudafe++ skip the headers whose output an earlier build has kept.
std::unique_ptr<Runner> make_kept_parse_runner(Runner& inner, const Settings& settings);

/// Beside a preprocessed file, this holds the versions of what made it. Dropping needs it.
inline std::string versions_file_of(const std::string& preprocessed) {
  return preprocessed + ".versions";
}

/// Gives the compilers that `inner` starts huge pages.
std::unique_ptr<Runner> make_huge_page_runner(Runner& inner, const Settings& settings);

}  // namespace cubake
