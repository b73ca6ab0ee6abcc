#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "support/digest.h"
#include "support/units.h"

namespace cubake {

/// Keeps bytes under keys that mean the same on every machine. It may forget any entry at any
/// time, but never returns other bytes than were put. Thread-safe; failures are not reported.
class Store {
 public:
  virtual ~Store() = default;

  virtual std::optional<std::string> get(const Digest& key) = 0;
  /// The same, but a slow store gives up soon after `deadline`, on the monotonic clock.
  virtual std::optional<std::string> get_by(const Digest& key, Seconds /*deadline*/) {
    return get(key);
  }
  /// False if it could not be kept.
  virtual bool put(const Digest& key, std::string_view bytes) = 0;
};

}  // namespace cubake
