#include <cctype>

#include "cache/remote/s3_request.h"
#include "support/error.h"

namespace cubake {
namespace {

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
      : place_(place), aws_(read_aws_settings(env)), client_(env, aws_.certificates) {}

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
  HttpResponse send(const std::string& method, const std::string& name, std::string_view body,
                    Transfer& transfer) {
    return client_.send(
        make_s3_request(aws_, method, place_ + '/' + name, body, std::time(nullptr)), transfer);
  }

  std::string place_;
  AwsSettings aws_;
  HttpClient client_;
};

}  // namespace

std::unique_ptr<Transport> make_s3_transport(std::string_view place, const Environment& env) {
  return std::make_unique<S3Transport>(place, env);
}

}  // namespace cubake
