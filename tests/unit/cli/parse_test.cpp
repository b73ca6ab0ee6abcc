#include "cli/parse.h"

#include <gmock/gmock.h>

#include "cli/commands.h"
#include "config/values.h"
#include "support/error.h"

namespace cubake::cli {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::ThrowsMessage;

TEST(Parse, TheUsersCommandIsLeftAsItWasGiven) {
  for (const Words& command : std::vector<Words>{
           {"make", "-j2", "--help", "--", "report", "++", "", "[a,b]", "--arch=", "-j=1"},
           {"--", "--quiet", "--"},
           {"cache.clear"},
           {"-"}}) {
    GlobalOptions options;
    const Parsed parsed = parse_arguments(root_command(options), "cubake", Words{"-j8"} + command);
    EXPECT_EQ(parsed.rest, command);
    EXPECT_FALSE(parsed.wants_help);
    EXPECT_THAT(options.flags, ElementsAre(Pair("jobs", "8")));
  }
}

TEST(Parse, FlagsKeepTheirOrderInEverySpelling) {
  GlobalOptions options;
  const Words words = {"-j=1", "-q", "--jobs", "2", "--quiet=no", "--debug=[a]", "--arch=", "make"};
  EXPECT_THAT(parse_arguments(root_command(options), "cubake", words).rest, ElementsAre("make"));
  EXPECT_THAT(options.flags,
              ElementsAre(Pair("jobs", "1"), Pair("quiet", "true"), Pair("jobs", "2"),
                          Pair("quiet", "no"), Pair("debug", "[a]"), Pair("arch", "")));
}

TEST(Parse, PositionalsMixWithOptionsAndErrorsNameTheCause) {
  std::string path;
  unsigned count = 0;
  const Command command{
      .arguments = {{"count", "N", "", [&](std::string_view v) { count = read_count(v, 9); }},
                    {"", "PATH", "", [&](std::string_view v) { path = v; }}}};
  parse_arguments(command, "tool", {"a", "--count", "3"});
  EXPECT_EQ(path, "a");
  EXPECT_EQ(count, 3U);
  parse_arguments(command, "tool", {"--", "--b"});
  EXPECT_EQ(path, "--b");
  EXPECT_TRUE(parse_arguments(command, "tool", {"-h"}).wants_help);

  const std::pair<Words, std::string> refusals[] = {
      {{}, "`tool` needs PATH"},
      {{"a", "b"}, "does not take 'b'"},
      {{"a", "--count"}, "--count needs a value"},
      {{"a", "--count=10"}, "--count is '10', but should be a whole number from 1 to 9"},
      {{"a", "--cuont=secret"}, "no option '--cuont';"}};
  for (const auto& refusal : refusals) {
    EXPECT_THAT([&] { parse_arguments(command, "tool", refusal.first); },
                ThrowsMessage<Error>(HasSubstr(refusal.second)));
  }
}

}  // namespace cubake::cli
