#pragma once

#include <string>

#include "config/capacity.h"
#include "config/settings.h"
#include "executor/step_groups.h"
#include "system/limits.h"

namespace cubake {

/// What all builds of one executor share.
struct ExecutorSetup {
  /// It uses the memory budget, the cluster, and the cache folder for the history of steps.
  const Settings& settings;
  const Environment& env;  ///< For finding the cluster.
  const Machine& machine;
  Capacity capacity;
  std::string scratch;  ///< A private folder. Builds keep their work folders in it.
  StepGroups& groups;
};

}  // namespace cubake
