#include <gtest/gtest.h>

#include "report/progress_text.h"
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
