#pragma once
// Tells a tool that ran short of something from one that found an error.

#include <cstdint>
#include <string_view>

#include "support/command.h"

namespace cubake {

/// Whether a tool's message says that it was killed or was refused memory.
bool says_out_of_memory(std::string_view message);

/// Why a step that did not succeed deserves another try.
enum class Shortage : std::uint8_t { kNone, kMemory, kProcesses };
/// `error` is the errno value of what kept it from running, if anything did.
Shortage shortage_behind(const Outcome& outcome, int error);

}  // namespace cubake
