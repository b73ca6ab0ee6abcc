#pragma once

#include <string_view>

namespace cubake {

/// Whether `text` is a ninja file of the kind that torch writes: compiles of one source each, and
/// links that wait for all that comes before them. No order of those can change the result.
bool is_torch_manifest(std::string_view text);

}  // namespace cubake
