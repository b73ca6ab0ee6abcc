#include "schedule/scheduler.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <random>
#include <set>

namespace cubake {
namespace {

using Ids = std::vector<TaskId>;

Budget budget_of(unsigned slots, Bytes mebibytes = 1 << 20) { return {slots, mebibytes * kMiB}; }

TaskId add_one(Scheduler& scheduler, Seconds duration, Bytes mebibytes = 1,
               Urgency urgency = Urgency::kRequested) {
  return scheduler.add({{{duration, mebibytes * kMiB}}}, urgency)[0];
}

}  // namespace

TEST(Order, TheLongestPathStartsFirstAndFollowersWait) {
  Scheduler scheduler(budget_of(3));
  const TaskId lone = add_one(scheduler, 5);
  const Ids chain = scheduler.add({{{1, 0}}, {{9, 0}, {0}}}, Urgency::kRequested);
  EXPECT_EQ(scheduler.admit(0), (Ids{chain[0], lone}));
  scheduler.remove(chain[0]);
  EXPECT_EQ(scheduler.admit(1), Ids{chain[1]});
}

TEST(Order, ARevisedEstimateLengthensThePathsThatLeadToIt) {
  Scheduler scheduler(budget_of(1));
  add_one(scheduler, 5);
  const Ids chain = scheduler.add({{{1, 0}}, {{1, 0}, {0}}}, Urgency::kRequested);
  scheduler.revise(chain[1], {20, 0});
  EXPECT_EQ(scheduler.admit(0), Ids{chain[0]});
}

TEST(Order, RequestedWorkGoesFirstWhileNoPathIsCritical) {
  Scheduler scheduler(budget_of(2));
  Ids speculative;
  for (int i = 0; i < 20; ++i)
    speculative.push_back(add_one(scheduler, 10, 1, Urgency::kSpeculative));
  const TaskId asked = add_one(scheduler, 5);
  scheduler.promote(speculative[7]);
  EXPECT_EQ(scheduler.admit(0), (Ids{speculative[7], asked}));
}

TEST(Order, ACriticalSpeculativeTaskPassesRequestedWorkButNotALink) {
  Scheduler scheduler(budget_of(1));
  const TaskId slow = add_one(scheduler, 100, 1, Urgency::kSpeculative);
  const TaskId link = add_one(scheduler, 1);
  EXPECT_EQ(scheduler.admit(0), Ids{link});
  scheduler.remove(link);
  for (int i = 0; i < 5; ++i) add_one(scheduler, 10);
  EXPECT_EQ(scheduler.admit(1), Ids{slow});
}

TEST(Order, FewCommandsAreOpenAtOnceWithOrWithoutMemory) {
  for (const Budget budget : {budget_of(4), budget_of(4, 5000)}) {
    Scheduler scheduler(budget);
    std::map<TaskId, int> opens;
    for (int file = 0; file < 200; ++file) {
      const Ids ids =
          scheduler.add({{{1, 100 * kMiB}}, {{30, 3000 * kMiB}, {0}}}, Urgency::kRequested);
      opens[ids[0]] = 1;
      opens[ids[1]] = -1;
    }
    std::multimap<Seconds, TaskId> ends;
    int open = 0;
    for (Seconds now = 0; !opens.empty();) {
      for (const TaskId task : scheduler.admit(now))
        ends.emplace(now + (opens[task] > 0 ? 1 : 30), task);
      const auto ended = ends.extract(ends.begin());
      now = ended.key();
      scheduler.remove(ended.mapped());
      open += opens.extract(ended.mapped()).mapped();
      ASSERT_LE(open, 16);
    }
  }
}

TEST(Admission, OneTaskRunsHoweverLarge) {
  Scheduler scheduler(budget_of(4, 1000));
  const TaskId giant = add_one(scheduler, 2, 5000);
  add_one(scheduler, 1, 10);
  EXPECT_EQ(scheduler.admit(0), Ids{giant});
  EXPECT_TRUE(scheduler.short_of_memory());
  scheduler.observe(giant, 6000 * kMiB);
  EXPECT_FALSE(scheduler.choose_victim());
}

TEST(Admission, GoesByWhatIsObservedOnceThatIsMore) {
  Scheduler scheduler(budget_of(4, 1000));
  const TaskId first = add_one(scheduler, 10, 100);
  scheduler.admit(0);
  scheduler.observe(first, 700 * kMiB);
  add_one(scheduler, 10, 300);
  EXPECT_EQ(scheduler.admit(1), Ids{});
  scheduler.set_budget(budget_of(4, 4000));
  EXPECT_EQ(scheduler.admit(2).size(), 1);
  EXPECT_FALSE(scheduler.short_of_memory());
}

TEST(Admission, SmallTasksFillInOnlyWhereTheyDelayNoLargeOne) {
  Scheduler scheduler(budget_of(8, 1000));
  const TaskId first = add_one(scheduler, 10, 400);
  scheduler.admit(0);
  const TaskId large = add_one(scheduler, 100, 800);
  add_one(scheduler, 50, 200);
  const TaskId tiny = add_one(scheduler, 50, 20);
  const TaskId brief = add_one(scheduler, 5, 300);
  EXPECT_EQ(scheduler.admit(0), (Ids{tiny, brief}));
  scheduler.remove(brief);
  scheduler.remove(first);
  EXPECT_EQ(scheduler.admit(10), Ids{large});
}

TEST(Pressure, TheYoungestThatHoldsMemoryIsNamedOnce) {
  Scheduler scheduler(budget_of(8, 1000));
  Ids tasks;
  for (int i = 0; i < 4; ++i) {
    tasks.push_back(add_one(scheduler, 10, 200));
    scheduler.admit(i);
  }
  EXPECT_DOUBLE_EQ(scheduler.sampling_interval(), 0.05);
  for (int i = 0; i < 3; ++i) scheduler.observe(tasks[i], 200 * kMiB);
  EXPECT_FALSE(scheduler.choose_victim());
  EXPECT_LT(scheduler.sampling_interval(), 0.05);
  scheduler.observe(tasks[0], 340 * kMiB);
  EXPECT_EQ(scheduler.choose_victim(), tasks[2]);
  EXPECT_FALSE(scheduler.choose_victim());
}

TEST(Pressure, WhatCannotBeRunAgainIsNeverStopped) {
  Scheduler scheduler(budget_of(2, 1000));
  const Ids tasks = scheduler.add({{{2, 0}}, {{1, 0}, {}, false}}, Urgency::kRequested);
  for (const TaskId task : scheduler.admit(0)) scheduler.observe(task, 900 * kMiB);
  EXPECT_FALSE(scheduler.choose_victim());
}

// Every fifth task grows from 200 to 600 MB late in its run, at 2 GB a second. A victim takes a
// tick to die.
TEST(Pressure, LateJumpsNeverPassTheBudget) {
  for (int jump_at = 60; jump_at < 70; ++jump_at) {
    Scheduler scheduler(budget_of(8, 1024));
    for (int i = 0; i < 20; ++i) add_one(scheduler, 1, 210);
    std::map<TaskId, int> ages;
    Ids dying;
    int finished = 0;
    for (int tick = 0, next_sample = 0; finished < 20; ++tick) {
      ASSERT_LT(tick, 3000);
      const auto use = [&](TaskId task) {
        const int jump = static_cast<int>(task) % 5 == 0 ? 20 * (ages[task] - jump_at) : 0;
        return (std::min(200, 20 * ages[task]) + std::clamp(jump, 0, 400)) * kMiB;
      };
      Bytes total = 0;
      for (auto& [task, age] : ages) total += use(task), ++age;
      ASSERT_LE(total, kGiB);
      for (const TaskId task : std::exchange(dying, {})) {
        ASSERT_TRUE(scheduler.requeue(task));
        ages.erase(task);
      }
      finished += std::erase_if(ages, [&](const auto& running) {
        if (running.second > 100) scheduler.remove(running.first);
        return running.second > 100;
      });
      for (const TaskId task : scheduler.admit(tick * 0.01)) ages[task] = 0;
      if (tick < next_sample) continue;
      for (const auto& [task, age] : ages) scheduler.observe(task, use(task));
      while (const auto victim = scheduler.choose_victim()) dying.push_back(*victim);
      next_sample = tick + static_cast<int>(std::lround(scheduler.sampling_interval() * 100));
    }
  }
}

TEST(Retry, AKilledTaskGetsMoreRoomThenRunsAloneThenFails) {
  Scheduler scheduler(budget_of(8, 1000));
  const TaskId killed = add_one(scheduler, 100, 300);
  scheduler.admit(0);
  ASSERT_TRUE(scheduler.requeue(killed));
  scheduler.revise(killed, {100, 1});
  const TaskId small = add_one(scheduler, 2, 200);
  add_one(scheduler, 1, 200);
  EXPECT_EQ(scheduler.admit(1), (Ids{killed, small}));
  ASSERT_TRUE(scheduler.requeue(killed));
  EXPECT_EQ(scheduler.admit(2.5), Ids{});
  scheduler.remove(small);
  EXPECT_EQ(scheduler.admit(3), Ids{killed});
  EXPECT_FALSE(scheduler.requeue(killed));
}

TEST(Suspension, FreesTheSlotAndComesBackFirst) {
  Scheduler scheduler(budget_of(1));
  const TaskId outer = add_one(scheduler, 1);
  scheduler.admit(0);
  const TaskId inner = add_one(scheduler, 50);
  add_one(scheduler, 40);
  scheduler.suspend(outer);
  EXPECT_EQ(scheduler.admit(0), Ids{inner});
  scheduler.resume(outer);
  EXPECT_EQ(scheduler.admit(1), Ids{});
  scheduler.remove(inner);
  EXPECT_EQ(scheduler.admit(2), Ids{outer});
}

TEST(Order, AParkedTaskGetsOnlyASlotThatStaysIdle) {
  Scheduler scheduler(budget_of(1));
  const TaskId parked = add_one(scheduler, 10);
  scheduler.admit(0);
  scheduler.suspend(parked);
  scheduler.park(parked, 2);
  const TaskId other = add_one(scheduler, 1);
  EXPECT_EQ(scheduler.admit(0), Ids{other});
  scheduler.remove(other);
  EXPECT_EQ(scheduler.admit(5), Ids{});
  EXPECT_EQ(scheduler.idle_slots(), 1);
  EXPECT_EQ(scheduler.admit(7), Ids{parked});

  scheduler.suspend(parked);
  scheduler.park(parked, 0);
  scheduler.remove(parked);
  EXPECT_EQ(scheduler.admit(8), Ids{});
}

TEST(TimeLeft, LeavesOutTheLeadThatPutsATaskFirst) {
  Scheduler scheduler(budget_of(1));
  add_one(scheduler, 20);
  const Ids unseen = scheduler.add({{{.duration = 2, .lead = 30}}}, Urgency::kRequested);
  EXPECT_DOUBLE_EQ(scheduler.time_left(0), 22);
  EXPECT_EQ(scheduler.admit(0), unseen);
}

TEST(TimeLeft, IsAsDoubtfulAsTheWorkThatIsLeft) {
  Scheduler scheduler(budget_of(1));
  scheduler.add({{{30, 0, 0}}, {{10, 0, 2}, {0}}}, Urgency::kRequested);
  scheduler.admit(0);
  EXPECT_DOUBLE_EQ(scheduler.doubt(0), 0.5);
  EXPECT_DOUBLE_EQ(scheduler.doubt(20), 1);
}

TEST(TimeLeft, CountsWhatASuspendedTaskHasYetToDo) {
  Scheduler scheduler(budget_of(1));
  const TaskId task = add_one(scheduler, 30);
  scheduler.admit(0);
  scheduler.admit(10);
  scheduler.suspend(task);
  EXPECT_DOUBLE_EQ(scheduler.time_left(50), 20);
  scheduler.resume(task);
  scheduler.admit(60);
  EXPECT_DOUBLE_EQ(scheduler.time_left(65), 15);
}

TEST(TimeLeft, IsSetByPathCoresOrMemory) {
  Scheduler scheduler(budget_of(2, 8000));
  for (int i = 0; i < 8; ++i) add_one(scheduler, 10, 3000);
  EXPECT_DOUBLE_EQ(scheduler.time_left(0), 41);
  scheduler.admit(0);
  EXPECT_DOUBLE_EQ(scheduler.time_left(4), 37);
  scheduler.set_budget(budget_of(2, 3000));
  EXPECT_DOUBLE_EQ(scheduler.time_left(4), 72);
  add_one(scheduler, 500);
  EXPECT_DOUBLE_EQ(scheduler.time_left(4), 507.2);
}

TEST(Scheduler, AnyOrderOfCallsKeepsItsPromises) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    const unsigned slots = 1 + random() % 4;
    Scheduler scheduler(budget_of(slots, 1000));
    std::map<TaskId, Ids> alive;
    std::set<TaskId> running;
    Ids all;
    const auto estimate = [&] { return Estimate{random() % 90 / 7.0, random() % 700 * kMiB}; };
    const auto remove = [&](TaskId task) {
      scheduler.remove(task);
      alive.erase(task);
      running.erase(task);
    };
    const auto admit = [&](Seconds now) {
      for (const TaskId task : scheduler.admit(now)) {
        ASSERT_TRUE(alive.contains(task) && running.insert(task).second);
        for (const TaskId earlier : alive[task]) ASSERT_FALSE(alive.contains(earlier));
      }
      ASSERT_LE(running.size(), slots);
    };
    for (int turn = 0; turn < 400; ++turn) {
      if (turn % 16 == 0) {
        const size_t earlier = random() % 2;
        const Ids ids = scheduler.add({{estimate()}, {estimate()}, {estimate(), {earlier}}},
                                      static_cast<Urgency>(random() % 2));
        alive.insert({{ids[0], {}}, {ids[1], {}}, {ids[2], {ids[earlier]}}});
        all.insert(all.end(), ids.begin(), ids.end());
      }
      const TaskId task = all[random() % all.size()];
      switch (random() % 7) {
        case 0:
          scheduler.promote(task);
          break;
        case 1:
          scheduler.revise(task, estimate());
          break;
        case 2:
          scheduler.observe(task, estimate().memory);
          break;
        case 3:
          scheduler.suspend(task), running.erase(task);
          break;
        case 4:
          scheduler.resume(task);
          break;
        case 5:
          if (running.erase(task) != 0 && !scheduler.requeue(task)) remove(task);
          break;
        default:
          remove(task);
      }
      while (const auto victim = scheduler.choose_victim()) {
        ASSERT_TRUE(running.erase(*victim) == 1 && !running.empty() && scheduler.requeue(*victim));
      }
      admit(turn);
    }
    for (const TaskId task : all) scheduler.resume(task);
    while (!alive.empty()) {
      admit(400);
      ASSERT_FALSE(running.empty());
      remove(*running.begin());
    }
    EXPECT_EQ(scheduler.time_left(400), 0);
  }
}

}  // namespace cubake
