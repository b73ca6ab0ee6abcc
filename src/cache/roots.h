#pragma once

#include "cache/stable_names.h"
#include "config/settings.h"
#include "plan/compile.h"

namespace cubake {

/// The folders of pip, uv and virtual environments that the command names.
std::vector<Root> find_roots(const Compile& compile, const Settings& settings);

bool can_have_stable_name(std::string_view path);

}  // namespace cubake
