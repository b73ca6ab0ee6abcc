#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "schedule/scheduler.h"

namespace cubake {
namespace {

using testing::ElementsAre;

// One slot here and two cores there.
class Offers : public testing::Test {
 protected:
  Offers() { scheduler_.set_cluster({2, 16 * kGiB, 8 * kGiB}); }

  // Starts a task and offers it, while a small one waits for the slot.
  bool offer(Seconds duration, Bytes memory = kGiB) {
    tasks_.push_back(scheduler_.add({{{duration, memory}}}, Urgency::kRequested)[0]);
    EXPECT_THAT(scheduler_.admit(0), ElementsAre(tasks_.back()));
    const TaskId small = scheduler_.add({{{0.1, kMiB}}}, Urgency::kRequested)[0];
    const bool taken = scheduler_.offer(tasks_.back());
    scheduler_.remove(small);
    if (!taken) scheduler_.remove(tasks_.back());
    return taken;
  }

  std::vector<TaskId> sent() {
    std::vector<TaskId> ids;
    for (const RemoteStart& departure : scheduler_.send(0)) ids.push_back(departure.task);
    return ids;
  }

  Scheduler scheduler_{{1, 64 * kGiB}};
  std::vector<TaskId> tasks_;
};

TEST_F(Offers, OnlyWhatPaysAndFitsANodeLeaves) {
  EXPECT_FALSE(offer(1));
  EXPECT_FALSE(offer(100, 9 * kGiB));
  scheduler_.set_cluster({2, 16 * kGiB, 8 * kGiB, 10});
  EXPECT_FALSE(offer(15));
  EXPECT_TRUE(offer(25));
}

TEST_F(Offers, ATaskStaysIfItsSlotWouldBeIdle) {
  const TaskId task = scheduler_.add({{{100, kGiB}}}, Urgency::kRequested)[0];
  scheduler_.admit(0);
  EXPECT_FALSE(scheduler_.offer(task));
}

TEST_F(Offers, ASlotStaysFreeToFeedALargeCluster) {
  scheduler_.set_budget({2, 64 * kGiB});
  scheduler_.set_cluster({32, 256 * kGiB, 8 * kGiB});
  const auto tasks = scheduler_.add({{{100, kGiB}}, {{100, kGiB}}}, Urgency::kRequested);
  scheduler_.admit(0);
  EXPECT_FALSE(scheduler_.offer(tasks[0]));
  EXPECT_TRUE(scheduler_.offer(tasks[1]));
  EXPECT_THAT(scheduler_.admit(0), ElementsAre());
  EXPECT_THAT(sent(), ElementsAre(tasks[1]));
}

TEST_F(Offers, ThisMachineWorksOnceTheClusterHasEnoughToGoOnWith) {
  ASSERT_TRUE(offer(90) && offer(100));
  EXPECT_THAT(sent(), ElementsAre(tasks_[1], tasks_[0]));
  ASSERT_TRUE(offer(100) && offer(100));
  EXPECT_FALSE(offer(100));
  EXPECT_THAT(sent(), ElementsAre());
  scheduler_.remove(tasks_[0]);
  EXPECT_THAT(sent(), ElementsAre(tasks_[2]));
  EXPECT_THAT(scheduler_.admit(0), ElementsAre(tasks_[3])) << "an idle slot takes it back";
}

TEST_F(Offers, MemoryIsRoundedUpAndLimitsWhatRunsAtOnce) {
  scheduler_.set_cluster({8, 10 * kGiB, 8 * kGiB});
  ASSERT_TRUE(offer(100, 4200 * kMiB) && offer(90, 4200 * kMiB));
  const std::vector<RemoteStart> departures = scheduler_.send(0);
  ASSERT_EQ(departures.size(), 1);
  EXPECT_EQ(departures[0].memory, 6 * kGiB);
}

TEST_F(Offers, WhatWaitsComesBackWhenTheClusterGoes) {
  ASSERT_TRUE(offer(100));
  scheduler_.add({{{500, kGiB}}}, Urgency::kRequested);
  scheduler_.set_cluster({});
  EXPECT_THAT(sent(), ElementsAre());
  EXPECT_THAT(scheduler_.admit(0), ElementsAre(tasks_[0]));
}

}  // namespace
}  // namespace cubake
