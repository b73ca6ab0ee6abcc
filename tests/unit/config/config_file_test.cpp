#include "config/config_file.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "support/error.h"
#include "support/text.h"

namespace cubake {

TEST(ConfigFile, CommentLinesAreOutsideTheLimits) {
  const std::string text = "# " + std::string(5000, '.') + "\narch = [8.0,\n'9.0a']";
  EXPECT_EQ(parse_config(text, "f"), (ConfigEntries{{"arch", "8.0 9.0a "}}));
}

TEST(ConfigFile, AKeyCannotHideBehindAStringThatLooksLikeAComment) {
  const std::string key = replace_all(std::string(400'000, 'a'), "a", "a.");
  EXPECT_THROW(parse_config("x = ['''\n#''', {" + key + "a = 1}]", "f"), Error);
}

TEST(ConfigFile, AnAccentedLetterOutsideAStringIsAnError) {
  EXPECT_THROW(parse_config("\xc3\xa9 = 1", "f"), Error);
}

TEST(ConfigFile, AnyTextIsReadOrRefusedByLine) {
  EXPECT_TRUE(rc::check([] {
    const auto piece = rc::gen::element<std::string>(
        "a", "a=", "[", "]", "{", "}", "=", ".", ",", "\n", "\"", "'''", "#", "1", "-", "e", ":",
        "T", "0x", "\\u", " ", "\xff", "\xc3\xa9", "1979-05-27", "true", "inf");
    for (const Words& pieces : *rc::gen::container<std::vector<Words>>(
             rc::gen::resize(12, rc::gen::container<Words>(piece)))) {
      try {
        parse_config(join(pieces, ""), "f");
      } catch (const Error& error) {
        RC_ASSERT(std::string_view(error.what()).starts_with("f:"));
      }
    }
  }));
}

}  // namespace cubake
