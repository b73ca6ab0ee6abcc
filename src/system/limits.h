#pragma once
// What this process may really use: the machine, every ancestor cgroup, affinity, rlimits, Slurm.

#include <memory>
#include <optional>
#include <string>

#include "support/environment.h"
#include "support/units.h"

namespace cubake {

struct Limits {
  unsigned cpus = 1;
  Bytes memory = 0;                   ///< The tightest ceiling, in use or not.
  std::optional<unsigned> processes;  ///< How many more processes and threads may be started.
  unsigned descriptors = 0;           ///< The soft limit.
  unsigned most_descriptors = 0;      ///< The hard one.
  std::string cpus_from;              ///< "machine", "affinity", "cgroup" or "Slurm".
  std::string memory_from;
};

class Machine {
 public:
  /// `root` stands for `/` when reading /proc and /sys.
  explicit Machine(const Environment& env, std::string root = "");
  ~Machine();

  const Limits& limits() const;
  /// How much more could be allocated right now before the kernel kills something. Quick.
  Bytes free_memory() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Raises this process's soft limit, if it is lower.
void allow_descriptors(unsigned count);

}  // namespace cubake
