#pragma once

#include <functional>

#include "lazy/kernel/kernel_cache.h"

namespace cubake::lazy {

/// The images of a recipe that these GPUs load, each once.
std::vector<size_t> images_for_all(const Recipe& recipe, const std::vector<ListedTarget>& gpus);

/// Null if the unit has not been compiled.
using FindCode = std::function<const UnitCode*(const Unit&)>;

/// What serves one kernel on these images, by what is compiled so far. An empty `kernel` asks for
/// the whole file. All images come from the whole file if one has to, since they are registered
/// together. So the answer may change once its units are compiled.
std::vector<Unit> needed_units(const Recipe& recipe, const std::string& kernel,
                               const std::vector<size_t>& images, const FindCode& find);

}  // namespace cubake::lazy
