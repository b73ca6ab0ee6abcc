#include "plan/words.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "plan/line_markers.h"
#include "support/error.h"

namespace cubake {
namespace {

TEST(Words, ADryRunLineIsSplitAsTheShellSplitsIt) {
  const Environment variables({"CICC_PATH=/a b"});
  EXPECT_THAT(split_shell_command(R"("$CICC_PATH/cicc" '-fPIC' -D "X=\"a\n\"" "" a\ b)", variables),
              testing::ElementsAre("/a b/cicc", "-fPIC", "-D", "X=\"a\\n\"", "", "a b"));
}

TEST(Words, WhatNeedsARealShellIsRefused) {
  for (const char* line : {"gcc \"$HOME\"", "gcc `x`", "gcc > f", "gcc *.c", "a; b", "gcc 'open"}) {
    EXPECT_THROW(split_shell_command(line, Environment({"HOME=/h"})), Error) << line;
  }
}

TEST(Words, WhatToolsReadDifferentlyIsRefused) {
  EXPECT_THAT(split_response_file(R"(-DA=\"a\" "b\\\"")"),
              testing::ElementsAre("-DA=\"a\"", "b\\\""));
  for (const char* text : {R"(-DS='"a\nb"')", R"("a\nb")", "a\\\nb"}) {
    EXPECT_THROW(split_response_file(text), Error) << text;
  }
  EXPECT_THROW(split_nvcc_variable("NVCC_APPEND_FLAGS", "-DB\n-DC"), Error);
}

RC_GTEST_PROP(Words, SplittingUndoesJoining, (const Words& words)) {
  RC_ASSERT(split_shell_command(shell_join(words), {}) == words);
}

TEST(LineMarkers, OnlyMarkersAreSeenAndTheirEscapesAreUndone) {
  Words seen;
  for_each_line_marker(
      "# 1 \"a\\\\b\\\"\\303\\251.h\" 1 3\nx # 2 \"no\"\n#pragma once\n# 3\n# 4 \"\n# 5 \"k.cu\" 2",
      [&](const LineMarker& marker) {
        seen.push_back(marker.path() + (marker.enters ? " enters" : "") +
                       (marker.system ? " system" : ""));
      });
  EXPECT_THAT(seen, testing::ElementsAre("a\\b\"é.h enters system", "k.cu"));
}

}  // namespace
}  // namespace cubake
