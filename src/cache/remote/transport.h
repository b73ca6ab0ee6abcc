#pragma once
// The ways to reach a remote cache. They move bytes, and know nothing of entries.

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "support/environment.h"
#include "support/units.h"

namespace cubake {

/// The limit on an entry that is uploaded or downloaded, both before and after compression.
constexpr Bytes kLargestRemoteEntry = 256 * kMiB;

/// Shared between a transfer and the thread that waits for it.
struct Transfer {
  std::atomic<Bytes> moved = 0;
  std::atomic<bool> abandoned = false;
};

/// Thread-safe. Its calls may block without end, and throw Error with a text that has no secret.
class Transport {
 public:
  virtual ~Transport() = default;

  /// `name` is a relative path that needs no escapes. Nothing if there is no such file.
  virtual std::optional<std::string> download(const std::string& name, Transfer& transfer) = 0;
  virtual void upload(const std::string& name, std::string_view bytes, Transfer& transfer) = 0;
};

std::unique_ptr<Transport> make_folder_transport(std::string folder);
std::unique_ptr<Transport> make_web_transport(std::string url, const Environment& env);
std::unique_ptr<Transport> make_s3_transport(std::string_view place, const Environment& env);

}  // namespace cubake
