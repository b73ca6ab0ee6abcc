#include "cache/remote/s3_url.h"

#include <fmt/format.h>

#include <cctype>

#include "support/error.h"

namespace cubake {
namespace {

std::string percent_encoded(std::string_view path) {
  std::string encoded;
  for (const char letter : path) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool stays = std::isalnum(byte) != 0 || contains("/-._~", {&letter, 1});
    encoded += stays ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

}  // namespace

std::string s3_url(const AwsSettings& aws, std::string_view object) {
  const std::string path = '/' + percent_encoded(object);
  if (aws.endpoint.empty()) {
    const std::string host =
        "s3." + aws.region + ".amazonaws.com" + (aws.region.starts_with("cn-") ? ".cn" : "");
    const std::string bucket(object.substr(0, object.find('/')));
    // Such a bucket cannot be part of a host name that Amazon's certificate covers.
    if (bucket.find_first_of("._") != std::string::npos) return "https://" + host + path;
    return "https://" + bucket + '.' + host + path.substr(bucket.size() + 1);
  }
  std::string_view url = aws.endpoint;
  while (url.ends_with('/')) url.remove_suffix(1);
  if (!starts_with_any(url, {"http://", "https://"}) || url.find_first_of("@?# ") != url.npos) {
    throw Error("the AWS endpoint should be a URL such as https://host:9000");
  }
  return std::string(url) + path;
}

}  // namespace cubake
