#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cubake {

struct RemoteAddress {
  enum class Kind : std::uint8_t { kFolder, kWeb, kS3 };

  Kind kind = Kind::kFolder;
  /// A path, a URL or BUCKET/PREFIX, with no slash at its end. It may hold a password.
  std::string place;
  std::string shown;  ///< For messages.
};

/// Throws Error, which quotes `text` only if that cannot hold a password.
RemoteAddress parse_remote_address(std::string_view text);

}  // namespace cubake
