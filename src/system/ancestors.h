#pragma once

#include <sys/types.h>

#include <vector>

#include "support/text.h"

namespace cubake {

struct Ancestor {
  pid_t pid = 0;
  std::string name;  ///< Of its program.
  Words argv;
};

/// The nearest comes first, and `last` is left out.
std::vector<Ancestor> ancestors_of(pid_t pid, pid_t last);

}  // namespace cubake
