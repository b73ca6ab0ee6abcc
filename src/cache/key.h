#pragma once

#include <string>
#include <string_view>

#include "support/digest.h"

namespace cubake {

/// What is known to decide a result before anything runs. Each part has a name, so the same list
/// gives both the digest and the reason for a miss.
class Key {
 public:
  /// `name` appears in the reason for a miss, as in "the processor changed".
  Key& add(std::string_view name, std::string_view value);
  Key& add_flag(std::string_view flag);

  bool is_empty() const { return bytes_.empty(); }
  Digest digest() const { return digest_of(bytes_); }
  /// One line for each part, with its name and value, and a last one with the digest. Flags appear
  /// as they are, so this is never stored in the cache.
  std::string describe() const;
  /// A form that is safe to store, since it has digests in place of values that may be secret.
  std::string outline() const;
  /// "the flag -O2 was removed; a.c changed", or empty if nothing differs.
  std::string differences_from(std::string_view earlier_outline) const;

 private:
  std::string bytes_;
};

}  // namespace cubake
