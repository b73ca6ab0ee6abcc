#pragma once
// uv keeps the wheels that it builds beside those that it downloads, and has no switch for the
// first alone. So a build with changed outputs gets a cache folder of its own inside uv's, in which
// the folders of downloads are links to the real ones.

#include "support/command.h"

namespace cubake {

/// The environment of `launched`, in which uv keeps built wheels apart, under the name of this
/// `change`. If that cannot be arranged, uv gets no cache at all.
Environment with_uv_builds_apart(const Command& launched, std::string_view change);
/// Whether a uv with these arguments keeps them apart, or keeps nothing.
bool keeps_uv_builds_apart(const Environment& env, const Words& argv = {});

}  // namespace cubake
