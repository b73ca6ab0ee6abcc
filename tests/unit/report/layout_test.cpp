#include <gtest/gtest.h>

#include "report/progress_text.h"
#include "report/steady_estimate.h"
#include "support/table.h"
#include "support/terminal.h"
#include "unit/report/builds.h"

namespace cubake {

TEST(Layout, ProgressFitsEveryWidth) {
  BuildRecord record = two_target_build();
  record.commands[0].source = "/src/日本語\x1b[2J.cu";
  const Progress progress{40, 12, 340, {2, 0, 4}, 3 * kGiB, 8 * kGiB, 190};
  for (size_t width = 0; width < 160; ++width) {
    for (const std::string& line :
         {status_line(progress, width, false), running_line(record, progress, width)}) {
      EXPECT_LE(width_of(line), width) << line;
      EXPECT_EQ(printable(line), line);
    }
  }
  EXPECT_EQ(status_line(progress, 79, false),
            "cubake 12/340 steps, 3 running, memory 3.0 GB of 8.0 GB, about 3m10s left");
  EXPECT_EQ(status_line(progress, 39, false), "12/340, 3.0 GB of 8.0 GB, 3m10s left");
  EXPECT_EQ(running_line(two_target_build(), progress, 40), "cicc k.cu compute_80 (39s), +2");
}

TEST(Layout, ProgressSaysWhyCoresIdleAndHowSureItIs) {
  Progress progress{40, 12, 340, {2}, 3 * kGiB, 8 * kGiB, 600, 0.5, 3, "short of memory"};
  EXPECT_TRUE(running_line(two_target_build(), progress, 79)
                  .starts_with("3 cores idle, short of memory; cicc"));
  EXPECT_TRUE(status_line(progress, 79, false).ends_with("GB, 7m to 15m left"));
  progress.doubt = 3;
  EXPECT_TRUE(status_line(progress, 79, false).ends_with("GB"));
}

TEST(Layout, TheTimeLeftCountsDownThroughJumps) {
  SteadyEstimate estimate;
  for (int now = 600; now < 660; ++now) {
    const Seconds truth = 2400 - now;
    const Seconds error = now == 600 ? 0 : now / 10 % 2 == 0 ? 600 : -600;
    EXPECT_NEAR(estimate.apply({.now = 1.0 * now, .time_left = truth + error}).time_left, truth,
                120);
  }
  EXPECT_EQ(estimate.apply({.now = 661, .time_left = 2}).time_left, 2);
}

TEST(Layout, ANarrowTableWrapsAndLosesNothing) {
  const Table table{
      "Title", {{"reason"}, {"count", true}}, {{"a header_that_is_long changed", "3"}}};
  EXPECT_EQ(render_table(table, 24, false),
            "Title\n"
            "  reason           count\n"
            "  a                    3\n"
            "  header_that_is_\n"
            "  long changed\n");
}

}  // namespace cubake
