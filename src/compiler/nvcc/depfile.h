#pragma once

#include "plan/plan.h"

namespace cubake {

/// The depfile that nvcc would write, made from the line markers in the preprocessed text.
std::string nvcc_depfile(const Compile& compile, const Plan& plan);

}  // namespace cubake
