#pragma once

#include <map>
#include <string>
#include <string_view>

#include "support/environment.h"

namespace cubake {

struct AwsSettings {
  std::string key_id;  ///< Empty for requests that are not signed.
  std::string secret;
  std::string token;
  std::string region;
  std::string endpoint;  ///< Empty for Amazon's own.
  std::string certificates;
  std::string addressing_style;  ///< "virtual", "path", or anything else for the usual choice.
  int attempts = 3;
  /// If it is not empty, the keys are missing, and this command of AWS's prints them.
  Words key_command;
};

/// From the AWS variables, then the profile's files, and from nowhere else. Throws Error.
AwsSettings read_aws_settings(const Environment& env);

/// Fills the keys by running their command, if there is one. Throws Error.
AwsSettings with_keys(AwsSettings aws, const Environment& env);

/// The settings of one `[section]`. One that is indented under `s3 =` is named `s3.NAME`.
///
/// AWS's format is not plain INI. The readers of Boost and CLI11 drop the indentation, so they
/// would take another service's `endpoint_url` for S3's, or refuse it as a duplicate. AWS's own
/// reader, aws-c-sdkutils, is packaged only as a shared library, and cubake links statically.
std::map<std::string, std::string> read_ini_section(std::string_view text,
                                                    std::string_view section);

}  // namespace cubake
