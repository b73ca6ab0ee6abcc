#pragma once
// Some packages list their `-gencode` options in another order in each build. These functions tell
// when one cached object can serve every order.

#include <optional>
#include <vector>

#include "compiler/compiler.h"

namespace cubake {

std::optional<SortedTargets> sort_gencodes(const Words& arguments);

/// The host file includes the last target's stub, so the order matters if the stubs differ.
bool stubs_agree(const std::vector<Step>& steps);

}  // namespace cubake
