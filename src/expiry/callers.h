#pragma once
// cubake cannot follow changed code into archives, copies and stamps. So it changes code only for a
// caller that is sure to ask for the object again, and then to remake all that came from it.

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>

#include "plan/compile.h"

namespace cubake {

/// When an output is dated back.
enum class Backdating : std::uint8_t {
  kAtOnce,  ///< Nothing else tells its caller that it is out of date.
  kAtEnd,   ///< Something else does, so a second build in this launch can still use it.
  kNever,   ///< The launch ends before make looks at it, and make would skip the link.
};

/// How bad it is if a later build takes the output after all. That can happen under a plain make,
/// whose outputs can be dated back only at the end, if all of cubake is killed at once.
enum class Harm : std::uint8_t {
  kWrongCode,   ///< It lacks code that the build asked for.
  kNeedsTools,  ///< It does all that the build asked for, as long as its toolkit is there.
};

class Callers {
 public:
  /// `launched` is the user's command, and `launcher` its parent.
  Callers(const Command& launched, pid_t launcher, std::string launch_folder, Harm harm);

  /// For the command that the client process `pid` has sent. Throws Error, with the reason, if a
  /// later build could take its changed code for up to date.
  Backdating judge(const Compile& compile, pid_t pid);

 private:
  struct ManifestTraits {
    bool reads_depfiles = false;
    bool goes_by_dates = false;
  };

  bool builds_extension(pid_t pid) const;
  Backdating judge_edge(const Compile& compile, pid_t ninja, const Words& argv);

  const bool launched_compiler_;
  const pid_t launcher_;
  const Harm harm_;
  const std::string launch_folder_;
  std::map<pid_t, ManifestTraits> manifests_;
};

}  // namespace cubake
