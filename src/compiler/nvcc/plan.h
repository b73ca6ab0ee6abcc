#pragma once

#include "plan/plan.h"

namespace cubake {

/// Asks nvcc for a dry run, and makes a step of each tool that it lists.
Plan plan_nvcc(const Compile& compile, const std::string& work_folder, const std::string& seed);

}  // namespace cubake
