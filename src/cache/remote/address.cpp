#include "cache/remote/address.h"

#include <cctype>

#include "support/error.h"
#include "support/text.h"

namespace cubake {
namespace {

[[noreturn]] void refuse_address(const std::string& why) {
  throw Error("the address of the remote cache " + why);
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    if (text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2 && byte != 0) {
      decoded += static_cast<char>(byte);
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

RemoteAddress web_address(const std::string& scheme, std::string_view rest) {
  const size_t sign = rest.rfind('@');
  const std::string_view public_part = rest.substr(sign + 1);
  if (rest.find_first_of("?# ") != rest.npos || (sign != rest.npos && rest.find('/') < sign)) {
    refuse_address("has a space, ?, # or @ that should be percent-encoded");
  }
  if (public_part.empty() || public_part.starts_with('/')) refuse_address("names no host");
  return {RemoteAddress::Kind::kWeb, scheme + "://" + std::string(rest),
          scheme + "://" + std::string(public_part)};
}

RemoteAddress s3_address(std::string_view rest) {
  const std::string_view bucket = rest.substr(0, rest.find('/'));
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_';
  };
  if (bucket.empty() || !std::all_of(bucket.begin(), bucket.end(), is_allowed)) {
    refuse_address("should be s3://BUCKET/PREFIX, with the keys in the AWS variables or a profile");
  }
  return {RemoteAddress::Kind::kS3, std::string(rest), "s3://" + std::string(rest)};
}

}  // namespace

RemoteAddress parse_remote_address(std::string_view text) {
  text = trim(text);
  if (std::any_of(text.begin(), text.end(), [](unsigned char c) { return c < ' '; })) {
    refuse_address("has a control character in it");
  }
  if (text.starts_with('/')) {
    return {RemoteAddress::Kind::kFolder, std::string(text), std::string(text)};
  }
  const size_t mark = text.find("://");
  const std::string scheme = mark == text.npos ? "" : to_lower(text.substr(0, mark));
  std::string_view rest = mark == text.npos ? "" : text.substr(mark + 3);
  while (rest.size() > 1 && rest.ends_with('/')) rest.remove_suffix(1);

  if (scheme == "http" || scheme == "https") return web_address(scheme, rest);
  if (scheme == "s3") return s3_address(rest);
  if (scheme != "file" || !rest.starts_with('/')) {
    // A password comes only with one of these characters.
    const bool is_plain_path = text.find_first_of(":@?=") == text.npos;
    refuse_address(
        (is_plain_path ? "is '" + std::string(text) + "', but " : "") +
        "should be an absolute path, or start with file:///, http://, https:// or s3://");
  }
  const std::string path = percent_decoded(rest);
  return {RemoteAddress::Kind::kFolder, path, path};
}

}  // namespace cubake
