#pragma once

#include <string>

#include "config/capacity.h"
#include "config/settings.h"
#include "executor/step_groups.h"
#include "support/command.h"
#include "system/limits.h"

namespace cubake {

/// What the launcher settled before the engine started.
struct EngineSetup {
  const Settings& settings;
  const Command& command;  ///< The user's.
  const Machine& machine;
  Capacity capacity;
  std::string folder;  ///< Private scratch space.
  StepGroups& groups;
  unsigned umask = 0;
};

}  // namespace cubake
