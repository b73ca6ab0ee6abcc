#pragma once
// What to do with one exec or spawn call. Safe between vfork and exec.

#include "capture/preload/state.h"
#include "capture/roles.h"

namespace cubake {

enum class Lookup { kAsGiven, kOnPath };

struct Decision {
  Role role = Role::kOther;
  bool refused = false;       ///< The look-ahead process may not run this.
  bool lone_compile = false;  ///< ninja's shell has only a compiler to start.
  FixedText call;             ///< For the client, if the role goes there.
};

Decision decide(const char* program, Lookup lookup, Strings argv);

/// False once the launch has ended; the children of a process that outlives it then run without
/// cubake. Below a ninja with a raised -j it stays true, because only the client keeps those edges
/// from all running at once.
bool launch_is_there();
bool is_look_ahead_process();

}  // namespace cubake
