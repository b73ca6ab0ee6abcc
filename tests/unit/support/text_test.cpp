#include "support/text.h"

#include <gtest/gtest.h>

#include "support/process.h"
#include "support/terminal.h"
#include "support/units.h"

namespace cubake {

TEST(Text, PrintableKeepsLettersAndEscapesControls) {
  EXPECT_EQ(printable("naïve 日本.cu"), "naïve 日本.cu");
  EXPECT_EQ(printable("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
  EXPECT_EQ(printable("\xc2\x9b\xff"), "\\xc2\\x9b\\xff");
}

TEST(Text, PrintableEscapesMalformedUtf8) {
  EXPECT_EQ(printable("\xc0\xaf"), "\\xc0\\xaf");           // Longer than it need be.
  EXPECT_EQ(printable("\xed\xa0\x80"), "\\xed\\xa0\\x80");  // A surrogate.
  EXPECT_EQ(printable("a\xe6\x97"), "a\\xe6\\x97");         // Cut short.
}

TEST(Text, WideCharactersTakeTwoColumnsAndAreNeverSplit) {
  EXPECT_EQ(width_of(""), 0U);
  EXPECT_EQ(width_of("naïve 日本"), 10U);
  EXPECT_EQ(prefix_of_width("ï日本", 0), "");
  EXPECT_EQ(prefix_of_width("ï日本", 4), "ï日");
  EXPECT_EQ(prefix_of_width("ï日本", std::string::npos), "ï日本");
}

TEST(Text, TheShellSplitsJoinedWordsBack) {
  const std::string line = shell_join({"printf", "[%s]", "a b", "it's", "", "$HOME", "*"});
  EXPECT_EQ(run_captured({"/bin/sh", {"sh", "-c", line}}).out, "[a b][it's][][$HOME][*]");
}

TEST(Units, SizesAreReadAsPeopleTypeThem) {
  EXPECT_EQ(parse_size("800M"), 800 * kMiB);
  EXPECT_EQ(parse_size(" 1.5 GiB "), 1536 * kMiB);
  EXPECT_EQ(parse_size("24gb"), 24 * kGiB);
  for (const char* bad : {"", "G", "-1G", "1X", "1GG", "1.2.3M", "99999999999T"}) {
    EXPECT_FALSE(parse_size(bad)) << bad;
  }
}

}  // namespace cubake
