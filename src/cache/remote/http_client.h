#pragma once
// The system's libcurl, loaded on first use, so that a build with no remote cache needs none. It
// also knows where this system keeps its certificates.

#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cache/remote/transport.h"
#include "support/text.h"

namespace cubake {

/// What libcurl needs to sign a request to S3 with AWS Signature Version 4.
struct S3Signing {
  std::string key_id;
  std::string secret;
  std::string region;
};

struct HttpResponse {
  long status = 0;
  std::string body;

  bool ok() const { return status / 100 == 2; }
};

struct HttpRequest {
  std::string method;
  std::string url;
  Words headers;  ///< "Name: value"
  std::string_view body;
  std::optional<S3Signing> signing;
  int attempts = 2;
  /// For answers that a status of 408, 429 or 5xx does not mark as transient.
  bool (*asks_for_retry)(const HttpResponse&) = nullptr;
};

/// Keeps connections open, verifies certificates and follows no redirect. Thread-safe.
class HttpClient {
 public:
  /// Throws Error if there is no libcurl. `certificates` is a file to trust, or empty.
  HttpClient(const Environment& env, std::string certificates);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  /// Retries after a transient failure. Throws Error if there is no whole response.
  HttpResponse send(const HttpRequest& request, Transfer& transfer);

 private:
  int send_once(const HttpRequest& request, Transfer& transfer, HttpResponse& response);

  std::string certificates_;
  std::mutex mutex_;
  std::vector<void*> idle_handles_;
};

/// The loaded library's version as 0xMMmmpp, such as 0x075100 for 7.81.0. Throws Error if there is
/// no libcurl.
unsigned libcurl_version();

/// The trimmed value of a variable. Throws Error if it could not stand in a header.
std::string header_value_from(const Environment& env, std::string_view variable);

}  // namespace cubake
