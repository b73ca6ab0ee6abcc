#pragma once
// A source's opening is the libraries' headers that it begins with. Other packages may begin with
// the same, and so can use one precompiled header.

#include "shortcut/shared_start/method.h"

namespace cubake {

/// A digest of the first `count` items, as KeptHeader has it. Empty unless they are an opening.
std::string name_of_opening(const Step& step, const Preamble& preamble, size_t count);

/// The lengths of the preamble's openings that have a header in `kept`, the longest first.
std::vector<size_t> kept_openings(const Step& step, const Preamble& preamble,
                                  const KeptHeaders& kept);

/// The lines of the opening up to its last large header, by a quick estimate. Empty if it has none.
std::string large_opening(const Step& step, const Preamble& preamble);

}  // namespace cubake
