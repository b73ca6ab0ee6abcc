#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace cubake {

/// SHA-256. Cryptographic, because a shared cache holds what other people's sources made.
struct Digest {
  std::array<std::uint8_t, 32> bytes{};

  auto operator<=>(const Digest&) const = default;
  std::string hex() const;
};

class Hasher {
 public:
  Hasher();
  ~Hasher();

  Hasher& add_bytes(std::string_view bytes);
  /// Adds the length too, so that the fields "ab", "c" and "a", "bc" hash differently.
  Hasher& add_field(std::string_view field);
  /// Returns the digest, and resets the hasher.
  Digest finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

Digest digest_of(std::string_view bytes);

}  // namespace cubake
