#pragma once
// How much of a file goes into its digest. A change to a part that cannot affect the result should
// not cause a miss.

#include <cstdint>
#include <optional>
#include <string_view>

#include "support/digest.h"

namespace cubake {

enum class DigestScope : std::uint8_t {
  kBytes,
  kInterface,  ///< Of a shared library, what a linker reads. Of any other file, its bytes.
  kCode,       ///< Of a C or C++ source, all but the comments at its end.
};

/// Nothing if the file is not a 64-bit shared library with a table of sections. torch's libraries
/// take gigabytes, and their interfaces a few megabytes.
std::optional<Digest> digest_of_interface(int file);

/// Removes the comments at the end of a source. Sources that differ only there give the same
/// object.
std::string_view without_closing_comments(std::string_view source);

}  // namespace cubake
