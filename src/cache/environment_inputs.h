#pragma once
// What a compiler can learn without reading a file: its variables, its folder and the processor.

#include <string>
#include <string_view>

#include "cache/stable_names.h"
#include "support/command.h"

namespace cubake {

/// Whether the variable is in every key. Others become conditions when a tool asks for them.
bool is_keyed_variable(std::string_view name);

/// Whether the cache may ignore the variable, because it cannot affect a result or because its
/// effect is checked in another way.
bool is_harmless_variable(std::string_view name, bool links);

/// A digest, since the value may be a secret. An unset variable differs from an empty one.
std::string digest_of_variable(std::string_view name, const Environment& env,
                               const StableNames& names);

/// The current folder, as debug information would name it.
std::string recorded_folder(const Command& command, const StableNames& names);

/// What `-march=native` is worked out from. Throws Error if that is unknown.
const std::string& this_processor();

}  // namespace cubake
