#pragma once
// A compiler inherits limits, a umask, a priority and descriptors from its caller. The engine's
// steps inherit them from the launch instead. So the engine runs a command only if the difference
// cannot matter to the compiler.

#include <sys/resource.h>
#include <sys/types.h>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "plan/compile.h"

namespace cubake {

class ProcessState {
 public:
  explicit ProcessState(pid_t pid);

  /// Why only this process can run `compile`, or nothing if the steps of `launch` can.
  std::optional<std::string> obstacle(const ProcessState& launch, const Compile& compile) const;

  pid_t pid() const { return pid_; }
  const rlimit& limit(int resource) const { return limits_.at(resource); }
  std::uint64_t ignored_signals() const { return ignored_signals_; }

 private:
  std::optional<std::string> difference(const ProcessState& launch) const;
  bool has_own_descriptors(const ProcessState& launch) const;

  pid_t pid_;
  std::array<rlimit, RLIM_NLIMITS> limits_{};
  std::map<std::string_view, std::string> settings_;  ///< By the name that messages use.
  std::uint64_t ignored_signals_ = 0;
};

}  // namespace cubake
