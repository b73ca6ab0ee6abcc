#pragma once
// Gives a build that needs CUDA an nvcc that fits its torch, and a gcc that fits that nvcc. What
// the user has chosen stays.

#include "config/settings.h"
#include "supply/fetch.h"
#include "toolchain/toolkits.h"

namespace cubake::supply {

/// `env`, changed so that builds take this toolkit.
Environment using_toolkit(const Toolkit& toolkit, Environment env);

/// Applies `--toolkit PATH`. Throws Error if that is no toolkit.
Environment with_named_toolkit(const Settings& settings, const Environment& env);

/// Whether a variable names a toolkit or an nvcc.
bool has_users_toolkit(const Environment& env);

/// Whether `--toolkit` lets this version be fetched.
bool may_fetch(Version version, const Settings& settings);

/// An installed toolkit for CUDA `wanted`; the one that a plain build would take, if that fits.
std::optional<Toolkit> find_fitting(Version wanted, const Python& python, const Environment& env);

/// `env`, changed so that torch and nvcc use such tools. Without `fetches`, it stays as it is if
/// no toolkit is installed. Throws Error if a fetch fails.
Environment with_toolchain(Version wanted, const Python& python, const Settings& settings,
                           const Environment& env, bool fetches, const Say& say);

}  // namespace cubake::supply
