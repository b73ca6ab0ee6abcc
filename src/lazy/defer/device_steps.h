#pragma once
// Takes the GPU's share out of nvcc's plan.

#include "lazy/recipe/recipe.h"
#include "plan/plan.h"

namespace cubake::lazy {

/// The steps that make each image, with no kernels, files or toolkit yet. Throws Error, with the
/// reason, unless the plan is known to be safe to defer.
Recipe recipe_from_plan(const Plan& plan, const std::string& source);
ToolkitPaths toolkit_of(const Plan& plan);
/// Such as "13.0.88".
std::string toolkit_version_of(const Plan& plan);

/// Keeps the preprocessors, cudafe++, the one cicc whose stubs the host needs, and the host
/// compile. That cicc also stands in for fatbinary, whose output is added to its own.
void keep_host_steps(Plan& plan);

}  // namespace cubake::lazy
