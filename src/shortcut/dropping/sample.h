#pragma once
// A self-test compiles one text twice. If a package's own kernels take too long for that, a few
// small ones stand in for them.

#include <string>
#include <string_view>

namespace cubake::dropping {

/// `text`, which is preprocessed for a GPU, up to the end of torch's last header, and then kernels
/// that use torch's number types. Empty if the headers declare none of those. Complex numbers
/// need `--expt-relaxed-constexpr`.
std::string sample_from(std::string_view text, bool has_relaxed_constexpr);

}  // namespace cubake::dropping
