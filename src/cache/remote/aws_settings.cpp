#include "cache/remote/aws_settings.h"

#include <sys/stat.h>

#include <cctype>
#include <nlohmann/json.hpp>

#include "cache/remote/http_client.h"
#include "support/error.h"
#include "support/files.h"
#include "support/units.h"
#include "toolchain/ask.h"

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

Profile read_profile(const Environment& env, const std::string& name, Profile profile) {
  const std::string config = read_aws_file(env, "AWS_CONFIG_FILE", "~/.aws/config");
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

// In the order in which AWS's SDKs try their sources.
bool needs_aws_tool(const Profile& profile, const Profile& credentials, const Environment& env) {
  const auto has = [&](const char* setting) { return profile.contains(setting); };
  const auto is_set = [&](const char* variable) { return !env.get(variable).empty(); };
  if (has("role_arn") || has("sso_session") || has("sso_start_url") ||
      is_set("AWS_WEB_IDENTITY_TOKEN_FILE"))
    return true;
  if (credentials.contains("aws_access_key_id")) return false;
  if (has("credential_process") || has("login_session")) return true;
  return !has("aws_access_key_id") && (is_set("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
                                       is_set("AWS_CONTAINER_CREDENTIALS_FULL_URI") ||
                                       to_lower(env.get("AWS_EC2_METADATA_DISABLED")) == "false");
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
  const Profile credentials = read_ini_section(
      read_aws_file(env, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"), name);
  Profile profile = read_profile(env, name, credentials);

  AwsSettings aws{variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"),
                  variable("AWS_SESSION_TOKEN")};
  if (aws.key_id.empty() && aws.secret.empty()) {
    if (!chosen.empty() && profile.empty()) throw Error("there is no AWS profile " + name);
    if (needs_aws_tool(profile, credentials, env)) {
      aws.key_command = {"aws", "configure", "export-credentials", "--format", "process"};
      if (!chosen.empty()) aws.key_command.push_back("--profile=" + name);
    } else {
      aws = {profile["aws_access_key_id"], profile["aws_secret_access_key"],
             profile["aws_session_token"]};
    }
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
  const std::string ignores = first_set({variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"),
                                         profile["ignore_configured_endpoint_urls"]});
  if (to_lower(ignores) != "true") {
    aws.endpoint = first_set({variable("AWS_ENDPOINT_URL_S3"), variable("AWS_ENDPOINT_URL"),
                              profile["s3.endpoint_url"], profile["endpoint_url"]});
  }
  aws.addressing_style = to_lower(profile["s3.addressing_style"]);
  const std::string attempts =
      first_set({variable("AWS_MAX_ATTEMPTS"), profile["max_attempts"], "3"});
  aws.attempts = parse_number<int>(attempts).value_or(0);
  if (aws.attempts < 1) throw Error("AWS's max_attempts should be a number from 1 on");
  aws.certificates = first_set({variable("AWS_CA_BUNDLE"), profile["ca_bundle"]});
  return aws;
}

AwsSettings with_keys(AwsSettings aws, const Environment& env) {
  constexpr Seconds kLongestWait = 30;
  if (aws.key_command.empty()) return aws;
  if (program_on_path("aws", env).empty()) {
    throw Error(
        "its keys come from a role, single sign-on or a program, which needs version 2 of the "
        "`aws` command on PATH");
  }
  const Outcome outcome = ask(aws.key_command, env, kLongestWait);
  const auto keys = nlohmann::json::parse(outcome.out, nullptr, false);
  const auto text = [&](const char* name) {
    const bool is_there = keys.contains(name) && keys[name].is_string();
    return is_there ? printable(keys[name].get<std::string>()) : "";
  };
  aws.key_id = text("AccessKeyId");
  aws.secret = text("SecretAccessKey");
  aws.token = text("SessionToken");
  // Its messages may quote a secret.
  if (!outcome.status.ok() || aws.key_id.empty() || aws.secret.empty()) {
    throw Error("`" + shell_join(aws.key_command) + "` gave no keys; run it to see why");
  }
  return aws;
}

}  // namespace cubake
