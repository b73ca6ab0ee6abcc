#pragma once
// The preloaded library includes this too, so it needs no libstdc++.

#include <string_view>

namespace cubake {

/// The folder that holds the mirrors. Each lies there under the full path of the folder it mirrors.
constexpr std::string_view kMirrorVariable = "_CUBAKE_MIRROR";

}  // namespace cubake
