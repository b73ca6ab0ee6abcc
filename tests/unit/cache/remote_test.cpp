#include <gmock/gmock.h>
#include <poll.h>
#include <rapidcheck/gtest.h>

#include "cache/remote/address.h"
#include "cache/remote/remote_store.h"
#include "cache/remote/s3_url.h"
#include "cache/store/entry.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

TEST(RemoteAddress, ReadsEachKind) {
  EXPECT_EQ(parse_remote_address(" file:///a%20b%/\r\n").place, "/a b%");
  EXPECT_EQ(parse_remote_address("S3://bucket/a/").place, "bucket/a");
  EXPECT_EQ(parse_remote_address("https://me:pw@host:1/a/").place, "https://me:pw@host:1/a");
  for (const char* bad : {"", "a", "file://host/a", "http://", "http:///a", "http://a:b/c@d",
                          "http://a/b?c", "s3://", "http://a\nb"}) {
    EXPECT_THROW(parse_remote_address(bad), Error) << bad;
  }
}

RC_GTEST_PROP(RemoteAddress, NeverShowsAPassword, (const std::string& end)) {
  std::string said;
  try {
    said = parse_remote_address("https://me:" + end + "hunter2" + end + "@host/a").shown;
  } catch (const Error& error) {
    said = error.what();
  }
  RC_ASSERT(!contains(said, "hunter2"));
}

TEST(AwsSettings, AnUntidyFileReadsLikeACleanOne) {
  EXPECT_THAT(read_ini_section("\xef\xbb\xbf[ profile  a ]\r\n  Region= x \r\n# k = 1\r\ns3 =\r\n"
                               "  url = u=v\r\nkey=2\r\n[profile b]\r\nkey=3",
                               "profile a"),
              ElementsAre(Pair("key", "2"), Pair("region", "x"), Pair("s3.url", "u=v")));
}

TEST(AwsSettings, IndentationDecidesWhoseSettingALineIs) {
  const char* text =
      "[a]\n  dynamodb =\n    url = d\n  s3 =\n    ; note\n    url = s\n  secret = a/+=;#b\n";
  EXPECT_THAT(
      read_ini_section(text, "a"),
      ElementsAre(Pair("dynamodb.url", "d"), Pair("s3.url", "s"), Pair("secret", "a/+=;#b")));
}

TEST(AwsSettings, VariablesComeBeforeAProfileAndKeysAreNeverMixed) {
  const TemporaryFolder home;
  make_folders(home / ".aws");
  write_file(home / ".aws/credentials",
             "[default]\naws_access_key_id=a\naws_secret_access_key=b\naws_session_token=c\n");
  write_file(home / ".aws/config", "[default]\nregion=eu-west-1\n[profile sso]\nsso_session=x\n");
  const Environment env = Environment().with("HOME", home.path());
  EXPECT_EQ(read_aws_settings(env).token, "c");

  const Environment with_id = env.with("AWS_ACCESS_KEY_ID", "d");
  const AwsSettings aws = read_aws_settings(with_id.with("AWS_SECRET_ACCESS_KEY", "e"));
  EXPECT_EQ(join({aws.key_id, aws.secret, aws.token, aws.region}, ","), "d,e,,eu-west-1");
  EXPECT_THROW(read_aws_settings(with_id), Error);
  const AwsSettings signed_on = read_aws_settings(env.with("AWS_PROFILE", "sso"));
  EXPECT_EQ(signed_on.key_command.back(), "--profile=sso");
  EXPECT_THROW(with_keys(signed_on, env), Error);
  write_file(home / ".aws/config", "[default]\ncredential_process=x\nendpoint_url=http://h\n");
  EXPECT_EQ(read_aws_settings(env).key_id, "a");
  EXPECT_EQ(read_aws_settings(env.with("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "TRUE")).endpoint,
            "");
  EXPECT_THROW(read_aws_settings(env.with("AWS_REGION", "a/b")), Error);
}

TEST(S3Url, FindsTheBucket) {
  EXPECT_EQ(s3_url({.region = "r"}, "b/a b"), "https://b.s3.r.amazonaws.com/a%20b");
  EXPECT_EQ(s3_url({.region = "r"}, "b.c/k"), "https://s3.r.amazonaws.com/b.c/k");
  EXPECT_EQ(s3_url({.endpoint = "http://host:9/s3/"}, "b/k"), "http://host:9/s3/b/k");
  for (const auto& [host, url] : {std::pair{"http://host:9", "http://b.host:9/k"},
                                  {"http://127.0.0.1:9", "http://127.0.0.1:9/b/k"}}) {
    EXPECT_EQ(s3_url({.endpoint = host, .addressing_style = "virtual"}, "b/k"), url);
  }
  EXPECT_EQ(s3_url({.region = "r", .addressing_style = "path"}, "b/k"),
            "https://s3.r.amazonaws.com/b/k");
  EXPECT_THROW(s3_url({.endpoint = "host"}, "b/k"), Error);
}

/// Answers each download only when the test lets it.
struct GatedTransport : Transport {
  std::optional<std::string> download(const std::string&, Transfer&) override {
    const int number = ++asked;
    while (number > allowed) ::poll(nullptr, 0, 1);
    return std::nullopt;
  }
  void upload(const std::string&, std::string_view, Transfer&) override {}

  std::atomic<int> asked = 0;
  std::atomic<int> allowed = 0;
};

TEST(RemoteStore, PausesWhileAnAnswerIsLateAndGivesUpAtTheThird) {
  const auto gate = std::make_shared<GatedTransport>();
  RemoteStore store(gate, 0);
  for (int round = 1; round <= 3; ++round) {
    while (!store.can_get()) ::poll(nullptr, 0, 1);
    store.get({});
    EXPECT_FALSE(store.can_get());
    EXPECT_FALSE(store.put({}, "x"));
    EXPECT_EQ(store.is_unresponsive(), round == 1);
    gate->allowed = round;
  }
  EXPECT_FALSE(store.can_get());
  EXPECT_THAT(store.problem(), HasSubstr("in time"));
}

TEST(Entry, IsRefusedBeforeItUnpacksToTooMuch) {
  const std::string entry = seal_entry({}, std::string(1000, 'x'));
  EXPECT_TRUE(open_entry({}, entry, 1000));
  EXPECT_FALSE(open_entry({}, entry, 999));
}

}  // namespace
}  // namespace cubake
