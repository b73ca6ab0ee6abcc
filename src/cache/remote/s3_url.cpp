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
  const std::string bucket(object.substr(0, object.find('/')));
  // No other bucket can be part of a host name.
  const bool is_virtual =
      aws.addressing_style == "virtual" &&
      bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") == std::string::npos;
  if (aws.endpoint.empty()) {
    const std::string host =
        "s3." + aws.region + ".amazonaws.com" + (aws.region.starts_with("cn-") ? ".cn" : "");
    // Such a bucket cannot be part of a host name that Amazon's certificate covers.
    const bool is_odd = bucket.find_first_of("._") != std::string::npos;
    if (aws.addressing_style == "path" || (is_odd && !is_virtual)) return "https://" + host + path;
    return "https://" + bucket + '.' + host + path.substr(bucket.size() + 1);
  }
  std::string_view url = aws.endpoint;
  while (url.ends_with('/')) url.remove_suffix(1);
  if (!starts_with_any(url, {"http://", "https://"}) || url.find_first_of("@?# ") != url.npos) {
    throw Error("the AWS endpoint should be a URL such as https://host:9000");
  }
  const size_t host = url.find("://") + 3;
  const bool is_address =
      url.substr(host).starts_with('[') ||
      split(url.substr(host), '/')[0].find_first_not_of("0123456789.:") == url.npos;
  if (!is_virtual || is_address) return std::string(url) + path;
  return std::string(url).insert(host, bucket + '.') + path.substr(bucket.size() + 1);
}

}  // namespace cubake
