#include "report/estimates.h"

#include <gmock/gmock.h>

#include <map>

#include "report/analysis.h"
#include "unit/report/builds.h"

namespace cubake {
namespace {

std::map<std::string, Seconds> savings_of(const BuildRecord& record) {
  std::map<std::string, Seconds> saved;
  for (const Saving& saving : estimate_savings(record)) saved[saving.change] = saving.saved;
  return saved;
}

}  // namespace

TEST(Estimates, TheCriticalPathGoesThroughTheSlowerTarget) {
  const CriticalPath path = critical_path(two_target_build());
  EXPECT_THAT(path.steps, testing::ElementsAre(2, 3, 4));
  EXPECT_DOUBLE_EQ(path.time, 27);
}

TEST(Estimates, ARetriedStepCountsOnce) {
  BuildRecord record{.jobs = 1, .cpus = 1};
  add_command(record, "k.cu", 0, 17);
  record.steps[add_step(record, "cicc", "compute_80", 0, 5)].end = StepEnd::kRetried;
  add_step(record, "cicc", "compute_80", 5, 15);
  add_step(record, "ptxas", "sm_80", 15, 17, {0});
  EXPECT_THAT(critical_path(record).steps, testing::ElementsAre(1, 2));
  EXPECT_DOUBLE_EQ(project_build(record, 4, {}).wall, 12);
}

TEST(Estimates, CoresAndTargetsSaveTheOtherTargetsTime) {
  auto saved = savings_of(two_target_build());
  EXPECT_DOUBLE_EQ(saved.at("2 cores"), 12);
  EXPECT_DOUBLE_EQ(saved.at("one target (--arch 90)"), 12);
  EXPECT_DOUBLE_EQ(saved.at("twice the memory"), 0);
}

TEST(Estimates, MemorySavesTimeWhenItKeptCoresIdle) {
  BuildRecord record = two_target_build();
  record.jobs = record.cpus = 2;
  record.memory[0].budget = 1800 * kMiB;
  auto saved = savings_of(record);
  EXPECT_DOUBLE_EQ(saved.at("4 cores"), 0);
  EXPECT_DOUBLE_EQ(saved.at("twice the memory"), 12);
}

TEST(Estimates, AProjectionKeepsTheTimeAroundTheCommands) {
  const Projection projection = project_build(two_target_build(), 48, {});
  EXPECT_DOUBLE_EQ(projection.wall, 28);
  EXPECT_DOUBLE_EQ(projection.lower_bound, 28);
  EXPECT_DOUBLE_EQ(projection.plain_order, 40);
}

TEST(Analysis, AStepLeavesItsLaneWhileItWaitsAfterItsWork) {
  BuildRecord record;
  add_command(record, "a.cu", 1, 12);
  record.steps[add_step(record, "cicc", "", 1, 9)].paused = 4;
  add_step(record, "cudafe++", "", 4, 9);
  EXPECT_THAT(assign_lanes(record), testing::ElementsAre(0, 0));
}

TEST(Analysis, LanesAndIdleTime) {
  BuildRecord record;
  add_command(record, "a.cu", 1, 12);
  for (const auto& [from, to] : {std::pair{1, 5}, {2, 3}, {3, 4}, {8, 9}}) {
    add_step(record, "cicc", "", from, to);
  }
  record.steps[add_step(record, "host", "", 9, 9)].end = StepEnd::kCached;
  EXPECT_THAT(assign_lanes(record), testing::ElementsAre(0, 1, 1, 0, std::nullopt));
  const IdleTime idle = idle_time(record);
  EXPECT_EQ(std::tuple(idle.before, idle.between, idle.after), std::tuple(1, 3, 3));
}

}  // namespace cubake
