#pragma once
// The ways in which one kernel's body can change the code of another, as far as the text shows
// them.

#include <string>
#include <string_view>

namespace cubake::lazy {

struct Interactions {
  /// A body may define a friend function by instantiating a template, and other code may test for
  /// that function. Then no body can be left out, not even for the host.
  bool has_injected_friend = false;
  /// Why the optimiser may treat a kernel otherwise without its neighbours; empty if it does not.
  std::string with_optimiser;
  /// An `extern __shared__` array may need more than the usual alignment.
  bool has_aligned_dynamic_shared = false;
};

/// Throws Error if the preprocessed text cannot be read.
Interactions find_interactions(std::string_view text);

}  // namespace cubake::lazy
