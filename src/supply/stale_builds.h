#pragma once
// An installer can leave a package that was built for another torch. It may change torch for a
// third package's sake, or take from its cache a wheel that was built in another environment.

#include <ctime>

#include "supply/running_installer.h"

namespace cubake::supply {

class StaleBuilds {
 public:
  /// Make it before the installer runs. The hook writes to the file `notes` during that run.
  StaleBuilds(RunningInstaller installer, std::string notes);

  /// Says which packages were built for another torch than the installed one. Returns those among
  /// them that the installer has just installed.
  Words find();
  /// To be run in turn.
  std::vector<Command> commands_to_rebuild(const Words& packages) const;

 private:
  const RunningInstaller installer_;
  const std::string notes_;
  timespec started_{};
  std::string torch_;  ///< The version that `find` saw installed.
};

}  // namespace cubake::supply
