#include "cache/remote/aws_settings.h"

#include <sys/stat.h>

#include <cctype>

#include "cache/remote/http_client.h"
#include "support/error.h"
#include "support/files.h"
#include "support/units.h"

namespace cubake {
namespace {

using Profile = std::map<std::string, std::string>;

std::string read_aws_file(const Environment& env, std::string_view variable,
                          std::string_view usual) {
  std::string path = env.get(variable);
  if (path.empty()) path = usual;
  if (path.starts_with("~/")) path.replace(0, 1, env.get("HOME"));
  struct stat info {};
  // A shell passes `<(command)` as a pipe, whose size is not known in advance.
  const bool is_pipe = ::stat(path.c_str(), &info) == 0 && S_ISFIFO(info.st_mode);
  return (is_pipe ? try_read_file(path) : try_read_file(path, kMiB)).value_or("");
}

Profile read_profile(const Environment& env, const std::string& name) {
  const std::string config = read_aws_file(env, "AWS_CONFIG_FILE", "~/.aws/config");
  Profile profile = read_ini_section(
      read_aws_file(env, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"), name);
  profile.merge(read_ini_section(config, "profile " + name));
  if (name == "default") profile.merge(read_ini_section(config, name));
  if (const auto services = profile.find("services"); services != profile.end()) {
    profile.merge(read_ini_section(config, "services " + services->second));
  }
  return profile;
}

std::string first_set(std::initializer_list<std::string> values) {
  for (const std::string& value : values) {
    if (!value.empty()) return value;
  }
  return "";
}

}  // namespace

Profile read_ini_section(std::string_view text, std::string_view section) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  Profile values;
  bool inside = false;
  std::string parent;
  size_t parent_indent = 0;
  for (const std::string_view whole : split(text, '\n')) {
    const std::string_view line = trim(whole);
    if (line.starts_with('[')) {
      inside = split_fields(line.substr(1, line.find(']') - 1)) == split_fields(section);
      parent.clear();
    }
    const size_t sign = line.find('=');
    if (!inside || sign == line.npos || starts_with_any(line, {"#", ";", "["})) continue;
    const size_t indent = whole.find_first_not_of(" \t");
    if (indent <= parent_indent) parent.clear();
    const std::string name = to_lower(trim(line.substr(0, sign)));
    const std::string_view value = trim(line.substr(sign + 1));
    if (!value.empty()) {
      values[parent + name] = printable(value);
    } else if (parent.empty()) {
      parent = name + '.';
      parent_indent = indent;
    }
  }
  return values;
}

AwsSettings read_aws_settings(const Environment& env) {
  const auto variable = [&](std::string_view name) { return header_value_from(env, name); };
  const std::string chosen = first_set({variable("AWS_PROFILE"), variable("AWS_DEFAULT_PROFILE")});
  const std::string name = first_set({chosen, "default"});
  Profile profile = read_profile(env, name);

  AwsSettings aws{variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"),
                  variable("AWS_SESSION_TOKEN")};
  if (aws.key_id.empty() && aws.secret.empty()) {
    if (!chosen.empty() && profile.empty()) throw Error("there is no AWS profile " + name);
    for (const char* way : {"role_arn", "sso_session", "sso_start_url", "credential_process"}) {
      if (!profile.contains(way)) continue;
      throw Error("the AWS profile " + name + " uses " + way +
                  "; get its keys with `aws configure export-credentials --format env`");
    }
    aws = {profile["aws_access_key_id"], profile["aws_secret_access_key"],
           profile["aws_session_token"]};
  }
  if (aws.key_id.empty() != aws.secret.empty()) {
    throw Error("an AWS access key needs both its id and its secret");
  }
  aws.region = first_set(
      {variable("AWS_REGION"), variable("AWS_DEFAULT_REGION"), profile["region"], "us-east-1"});
  // The region becomes part of a host name, so it must not be able to redirect the request.
  if (!std::all_of(aws.region.begin(), aws.region.end(),
                   [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; })) {
    throw Error("the AWS region should be a name such as us-east-1");
  }
  aws.endpoint = first_set({variable("AWS_ENDPOINT_URL_S3"), variable("AWS_ENDPOINT_URL"),
                            profile["s3.endpoint_url"], profile["endpoint_url"]});
  aws.certificates = first_set({variable("AWS_CA_BUNDLE"), profile["ca_bundle"]});
  return aws;
}

}  // namespace cubake
