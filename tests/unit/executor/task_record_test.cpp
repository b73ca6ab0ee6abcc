#include "executor/task_record.h"

#include <gtest/gtest.h>

#include "report/tally.h"

namespace cubake {

TEST(TaskRecord, KeepsTheLongestTurnInASlot) {
  Journal journal;
  TaskRecord record(journal, 0);
  const auto pass = [&](Seconds time) { journal.start -= time; };
  record.begin({"cicc"});
  for (const Seconds turn : {100, 500}) {
    pass(turn);
    record.suspend();
    pass(1000);
    record.resume();
  }
  pass(200);
  const StepRecord& step = record.end(StepEnd::kRan, {});
  EXPECT_NEAR(lane_start(step), 1100, 50);
  EXPECT_NEAR(lane_end(step), 1600, 50);
  EXPECT_NEAR(busy_time(step), 800, 50);
}

}  // namespace cubake
