#pragma once
// Fetches a CUDA toolkit into cubake's store.

#include <functional>

#include "toolchain/python.h"

namespace cubake::supply {

using Say = std::function<void(const std::string&)>;

/// Returns its root, which is whole as soon as it exists. If another process is fetching it, this
/// waits. Throws Error, which says how to do without the network.
std::string fetch_toolkit(Version version, const Python& python, const Environment& env,
                          const Say& say);

/// Where `fetch_release` puts that release, such as "13.0.88". Throws Error if it cannot be one.
std::string folder_of_release(const std::string& release, const Environment& env);
/// Fetches the tools that compile a lazy kernel, with no headers for a build. Throws Error.
void fetch_release(const std::string& release, const Environment& env, const Say& say);

}  // namespace cubake::supply
