#pragma once
// An entry as it is kept. Its version is the last byte of the magic.
//
//   entry = magic:8 key:32 size:u64 zstd-frame-with-checksum

#include <optional>
#include <string>
#include <string_view>

#include "support/digest.h"
#include "support/units.h"

namespace cubake {

constexpr Bytes kLargestEntry = 4 * kGiB;

std::string seal_entry(const Digest& key, std::string_view bytes);
/// The key that the entry claims to have, which `open_entry` has yet to check.
Digest claimed_key(std::string_view entry);
/// Nothing if the entry is damaged, of another version, another key's, or holds over `largest`.
std::optional<std::string> open_entry(const Digest& key, std::string_view entry,
                                      Bytes largest = kLargestEntry);

}  // namespace cubake
