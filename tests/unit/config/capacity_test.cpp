#include "config/capacity.h"

#include <gtest/gtest.h>

namespace cubake {

TEST(Capacity, LowLimitsNarrowTheBuildButNeverStopIt) {
  EXPECT_EQ(capacity_of({}, {.cpus = 48, .descriptors = 65536}).slots, 48U);
  EXPECT_EQ(capacity_of({}, {.cpus = 48, .descriptors = 1024}).slots, 48U);
  const Capacity large =
      capacity_of({}, {.cpus = 384, .descriptors = 1024, .most_descriptors = 65536});
  EXPECT_EQ(large.slots, 384U);
  EXPECT_GT(large.descriptors, 1024U);
  EXPECT_LT(large.width, 1024U);
  const Capacity few = capacity_of({}, {.cpus = 48, .processes = 32, .descriptors = 1024});
  EXPECT_LE(4 * few.slots + 2 * few.width, 32U);
  const Capacity least = capacity_of({}, {.cpus = 48, .processes = 0, .descriptors = 8});
  EXPECT_EQ(least.slots * least.width * least.clients * least.workers, 1U);
}

TEST(Capacity, TheBudgetIsTheLesserOfTheUsersAndWhatIsReallyThere) {
  const Limits limits{.memory = 100 * kGiB};
  const MemoryUse use{.steps = 2 * kGiB, .outside = kGiB};
  EXPECT_EQ(memory_for_steps({}, limits, 10 * kGiB, use), 11 * kGiB);
  EXPECT_EQ(memory_for_steps({.memory = 5 * kGiB}, limits, 10 * kGiB, use), 4 * kGiB);
  EXPECT_EQ(memory_for_steps({.memory = 50 * kGiB}, limits, 0, use), kGiB);
}

}  // namespace cubake
