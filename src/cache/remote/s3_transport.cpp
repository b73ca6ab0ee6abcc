// Amazon S3 and servers that speak its protocol. libcurl signs the requests.

#include <fmt/format.h>

#include <cctype>

#include "cache/remote/http_client.h"
#include "cache/remote/s3_url.h"
#include "support/digest.h"
#include "support/error.h"

namespace cubake {
namespace {

// Before 7.80, libcurl cannot sign at all, or hashes an upload only up to its first null byte.
constexpr unsigned kLibcurlSignsUploads = 0x075000;
// Before 7.86, it signs only the date, the content type and the host's name without its port.
// Amazon accepts an unsigned x-amz-content-sha256, but refuses an unsigned session token.
constexpr unsigned kLibcurlSignsAllHeaders = 0x075600;

void require_libcurl(unsigned least, std::string_view purpose) {
  const auto text = [](unsigned number) {
    return fmt::format("{}.{}", number >> 16, (number >> 8) & 0xff);
  };
  if (libcurl_version() >= least) return;
  throw Error(
      fmt::format("S3 with {} needs libcurl {} or newer, and this is {}; put the folder of a newer "
                  "libcurl.so.4 on LD_LIBRARY_PATH",
                  purpose, text(least), text(libcurl_version())));
}

std::string_view host_without_port(std::string_view url) {
  url.remove_prefix(url.find("://") + 3);
  const std::string_view host = url.substr(0, url.find('/'));
  return host.ends_with(']') ? host : host.substr(0, host.rfind(':'));
}

// Only the code is shown to the user, since the rest of an error quotes the request and its token.
std::string s3_error_code(const HttpResponse& response) {
  constexpr std::string_view kTag = "<Code>";
  constexpr size_t kLongestCode = 64;
  const size_t tag = response.body.find(kTag);
  if (tag == std::string::npos) return "";
  std::string code = response.body.substr(tag + kTag.size(), kLongestCode);
  code.erase(
      std::find_if(code.begin(), code.end(), [](unsigned char c) { return !std::isalnum(c); }),
      code.end());
  return code;
}

// S3 sends these with the status 400.
bool asks_for_retry(const HttpResponse& response) {
  return !response.ok() &&
         is_one_of(s3_error_code(response),
                   {"RequestTimeout", "RequestTimeoutException", "PriorRequestNotComplete",
                    "SlowDown", "Throttling", "ThrottlingException", "RequestThrottled",
                    "RequestLimitExceeded", "BandwidthLimitExceeded", "TooManyRequestsException"});
}

Error s3_error(const HttpResponse& response) {
  const std::string code = s3_error_code(response);
  const bool is_wrong_region =
      is_one_of(code, {"PermanentRedirect", "AuthorizationHeaderMalformed"});
  return Error("it answered with " +
               (code.empty() ? "status " + std::to_string(response.status) : code) +
               (is_wrong_region ? "; check AWS_REGION" : ""));
}

class S3Transport : public Transport {
 public:
  S3Transport(std::string_view place, const Environment& env)
      : place_(place),
        env_(env),
        aws_(with_keys(read_aws_settings(env), env)),
        client_(env, aws_.certificates) {
    if (aws_.key_id.empty()) return;
    if (!aws_.token.empty()) require_libcurl(kLibcurlSignsAllHeaders, "a session token");
    require_libcurl(kLibcurlSignsUploads, "an access key");
  }

  std::optional<std::string> download(const std::string& name, Transfer& transfer) override {
    HttpResponse response = send("GET", name, "", transfer);
    if (response.ok()) return std::move(response.body);
    // If the user may not list the bucket, Amazon reports a missing key as AccessDenied.
    if (is_one_of(s3_error_code(response), {"NoSuchKey", "AccessDenied"})) return std::nullopt;
    throw s3_error(response);
  }

  void upload(const std::string& name, std::string_view bytes, Transfer& transfer) override {
    const HttpResponse response = send("PUT", name, bytes, transfer);
    if (!response.ok()) throw s3_error(response);
  }

 private:
  // The keys of a role last for an hour or so, and a build may last longer.
  HttpResponse send(const std::string& method, const std::string& name, std::string_view body,
                    Transfer& transfer) {
    std::unique_lock lock(mutex_);
    AwsSettings used = aws_;
    lock.unlock();
    HttpResponse response = send_with(used, method, name, body, transfer);
    if (used.key_command.empty() ||
        !is_one_of(s3_error_code(response), {"ExpiredToken", "TokenRefreshRequired"})) {
      return response;
    }
    lock.lock();
    if (aws_.token == used.token) aws_ = with_keys(aws_, env_);
    used = aws_;
    lock.unlock();
    return send_with(used, method, name, body, transfer);
  }

  HttpResponse send_with(const AwsSettings& aws, const std::string& method, const std::string& name,
                         std::string_view body, Transfer& transfer) {
    HttpRequest request{method, s3_url(aws, place_ + '/' + name), {}, body};
    request.attempts = aws.attempts;
    request.asks_for_retry = asks_for_retry;
    if (aws.key_id.empty()) return client_.send(request, transfer);

    request.signing = {aws.key_id, aws.secret, aws.region};
    // S3 requires this header, and libcurl adds it by itself only from 8.0 on.
    request.headers.push_back("x-amz-content-sha256: " + digest_of(body).hex());
    if (!aws.token.empty()) request.headers.push_back("x-amz-security-token: " + aws.token);
    if (libcurl_version() < kLibcurlSignsAllHeaders) {
      request.headers.push_back(fmt::format("Host: {}", host_without_port(request.url)));
    }
    return client_.send(request, transfer);
  }

  std::string place_;
  const Environment env_;
  std::mutex mutex_;  ///< For the one below.
  AwsSettings aws_;
  HttpClient client_;
};

}  // namespace

std::unique_ptr<Transport> make_s3_transport(std::string_view place, const Environment& env) {
  return std::make_unique<S3Transport>(place, env);
}

}  // namespace cubake
