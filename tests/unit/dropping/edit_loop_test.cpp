#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "elf/checked_bytes.h"
#include "shortcut/late_fatbin/device_code.h"
#include "shortcut/own_errors.h"

namespace cubake {
namespace {

TEST(LateFatbin, DeviceBodiesGoAndLaterLinesKeepTheirNumbers) {
  using late_fatbin::without_device_bodies;
  EXPECT_EQ(without_device_bodies("a\n#if 0\n# 7\n{ b; }\n#endif\n# 9 \"k.cu\"\nc\n"),
            "a\n# 9 \"k.cu\"\nc\n");
  EXPECT_EQ(without_device_bodies("a\n#if 0\n# 7\n{ b; }\n#endif\nc\n"), "a\n\n\n\n\nc\n");
  EXPECT_EQ(without_device_bodies("a\n#if 0\n[](int)\n#if 0\n# 7\n{ b; }\n#endif\n#endif\n"),
            "a\n#if 0\n[](int)\n\n\n\n\n#endif\n");
  EXPECT_EQ(without_device_bodies("a\n#if 0\n# 7\n#if 0\nb\n#endif\n#endif\nc"),
            "a\n\n\n\n\n\n\nc");
  const std::string branches = "a\n#if 0\n# 7\n#else\nb\n#endif\n";
  EXPECT_EQ(without_device_bodies(branches), branches);
}

TEST(LateFatbin, AnyBytesComeOutAndLeaveTheSameSource) {
  const auto source_of = [](const std::vector<std::uint64_t>& words) {
    std::string text = "asm(\n";
    for (const std::uint64_t word : words) text += fmt::format("\".quad {:#018x}\\n\"\n", word);
    return text +
           fmt::format(");\nextern const unsigned long long fatbinData[{}];\n", words.size());
  };
  const std::string emptied = late_fatbin::take_fatbin_out(source_of({1}), false)->source;
  EXPECT_TRUE(rc::check([&](std::vector<std::uint64_t> words) {
    words.push_back(5);
    std::string bytes;
    for (const std::uint64_t word : words) bytes += bytes_of_struct(word);
    const auto fatbin = late_fatbin::take_fatbin_out(source_of(words), false);
    RC_ASSERT(fatbin->bytes == bytes);
    RC_ASSERT(fatbin->source == emptied);
  }));
  EXPECT_EQ(
      late_fatbin::take_fatbin_out("\".quad 0x0000000000000001, 0x0000000000000002\\n\"\n", false)
          ->bytes.size(),
      16);
  EXPECT_EQ(late_fatbin::take_fatbin_out("\".quad label\\n\"\n", false), std::nullopt);
}

TEST(OwnErrors, OnlyPlainMistakesInTheSourceAreCertain) {
  const auto is_certain = [](const char* messages, ExitStatus status = {1}) {
    return is_plain_mistake_in("a.cpp", {.status = status, .err = messages});
  };
  EXPECT_TRUE(is_certain("a.cpp: In function 'f':\na.cpp:3:1: error: expected ';' before '}'\n"));
  EXPECT_FALSE(is_certain("a.cpp:3:1: error: expected ';'\n", {.signal = 9}));
  EXPECT_FALSE(is_certain("a.h:3:1: error: expected ';'\n"));
  EXPECT_FALSE(is_certain("a.cpp:3:1: error: redefinition of 'struct A'\n"));
  EXPECT_FALSE(is_certain("cc1plus: error: expected a file\n"));
}

}  // namespace
}  // namespace cubake
