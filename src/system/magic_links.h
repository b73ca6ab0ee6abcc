#pragma once

#include <string>

namespace cubake {

/// Whether the way to this folder leads through a link such as `/proc/self/cwd`, whose target
/// depends on the process that follows it.
bool leads_through_magic_link(const std::string& folder);

}  // namespace cubake
