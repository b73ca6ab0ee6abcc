#pragma once

#include "plan/plan.h"

namespace cubake {

/// One step: the command itself, with its outputs sent to the work folder.
Plan plan_gcc(const Compile& compile, const std::string& work_folder, const std::string& seed);

}  // namespace cubake
