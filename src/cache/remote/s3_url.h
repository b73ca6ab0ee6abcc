#pragma once

#include <string>
#include <string_view>

#include "cache/remote/aws_settings.h"

namespace cubake {

/// `object` is BUCKET/KEY. The path is percent-encoded as S3 expects it in a signature, so libcurl
/// can sign it as it is. Throws Error if the endpoint is not a URL.
std::string s3_url(const AwsSettings& aws, std::string_view object);

}  // namespace cubake
