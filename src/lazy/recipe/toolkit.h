#pragma once
// A kernel is compiled only by the toolkit that made its recipe. That toolkit is known by the
// machine code of its tools, so it may have moved, or come from another package of one release.

#include <array>
#include <functional>
#include <string>

#include "support/environment.h"

namespace cubake::lazy {

enum ToolkitPart : std::uint8_t { kCicc, kPtxas, kFatbinary, kLibdevice, kToolkitParts };

using ToolkitPaths = std::array<std::string, kToolkitParts>;

struct ToolkitIdentity {
  std::string version;  ///< Such as "13.0.88", for messages.
  ToolkitPaths paths;   ///< Where its parts were at the build.
  std::array<std::string, kToolkitParts> digests;
};

/// The start of the error of `locate_toolkit`.
constexpr std::string_view kNeedsToolkit = "it needs the CUDA toolkit";

/// Thread-safe. Throws Error if a part cannot be read.
ToolkitIdentity identify_toolkit(std::string version, const ToolkitPaths& paths);
/// Where that toolkit is now. If it is nowhere, `fetch` gives the root of a new one, or throws
/// Error. Thread-safe. Throws Error, with the fix, if it is not to be had.
ToolkitPaths locate_toolkit(const ToolkitIdentity& wanted, const Environment& env,
                            const std::function<std::string()>& fetch);

}  // namespace cubake::lazy
