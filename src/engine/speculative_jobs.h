#pragma once
// Starts the compiles that look-ahead announces as speculative jobs, and finds them again when the
// build asks for the same commands.

#include <map>
#include <memory>
#include <set>

#include "executor/job.h"
#include "support/digest.h"

namespace cubake {

class SpeculativeJobs {
 public:
  explicit SpeculativeJobs(BuildContext& build) : build_(build) {}

  bool is_accepting() const { return is_accepting_; }
  /// Returns a new job that has not been started, or null if the compile needs none.
  /// `early_package` is the package's folder if early look-ahead announces it, and otherwise empty.
  std::shared_ptr<Job> announce(Compile compile, bool is_from_ninja,
                                const std::string& early_package);
  /// Cancels the package's early jobs that the build has neither announced nor asked for since.
  void withdraw(const std::string& early_package);
  /// Notes that the build asks for `compile`, and sets its `replaces_its_object`. Returns the job
  /// that is already working on it, or null.
  std::shared_ptr<Job> claim(Compile& compile, bool is_ninjas_edge);
  void cancel_all();
  /// Also ignores all later announcements.
  void stop();

 private:
  BuildContext& build_;
  std::map<Digest, std::shared_ptr<Job>> jobs_;
  std::map<Digest, std::string> early_packages_;  ///< Of the jobs that can still be withdrawn.
  std::set<Digest> announced_;
  std::map<Digest, Seconds> last_requested_;
  bool is_accepting_ = true;
};

}  // namespace cubake
