#pragma once
// Decides what becomes of each entity. docs/internals/dropping.md has the rules and why they are
// safe.

#include <cstdint>
#include <vector>

#include "shortcut/dropping/outline.h"

namespace cubake::dropping {

enum class Treatment : std::uint8_t {
  kDropped,      ///< No lookup can find it.
  kBodyStubbed,  ///< Its body is replaced by one that shows in the PTX if it is ever emitted.
  kStandIn,  ///< A function that cannot be chosen, but whose name hides others. One that nothing
             ///< can call takes its place.
  kKept,
};

/// Where the libraries' host templates keep their bodies.
enum class TemplateBodies : std::uint8_t {
  /// Where they may instantiate a kernel, or a host template of the user's, which may then warn.
  kForCallbacks,
  kAlways,
};

/// One treatment for each of the outline's entities.
std::vector<Treatment> decide_fates(const Outline& outline, TemplateBodies bodies);

}  // namespace cubake::dropping
