#pragma once
// What a captured process knows about the launch that it runs under.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "support/environment.h"

namespace cubake {

struct Launch {
  std::string folder;
  std::string helpers;
  unsigned jobs = 1;
  unsigned width = 1;
  std::uint64_t group = 0;
  bool keep_going = false;
  std::uint64_t slot = 0;
  unsigned depth = 0;       ///< How many edges this process is inside.
  unsigned plain_jobs = 0;  ///< The -j that `group`'s ninja would have had; 0 if it still has it.
  pid_t wide_ninja = 0;     ///< The outermost ninja above this process whose -j cubake raised.
};

std::optional<Launch> launch_of(const Environment& env);
/// `env` for a process under `launch`. `without_capture` undoes it.
Environment with_capture(const Environment& env, const Launch& launch);

}  // namespace cubake
