#include "stall/stall_detector.h"

#include <gtest/gtest.h>

#include <functional>

#include "stall/reminders.h"

namespace cubake::stall {
namespace {

constexpr pid_t kPid = 7;

// Called twice a second on a fake clock, to change the counters.
using Script = std::function<void(Activity&, Counters&)>;

std::optional<Seconds> first_alarm(Seconds length, const Script& script, StallDetector& detector) {
  Activity activity{.processes = {{kPid, {}}}};
  for (; activity.time <= length; activity.time += 0.5) {
    script(activity, activity.processes[kPid]);
    detector.observe(activity);
    if (detector.still_for() > 0) return activity.time;
  }
  return std::nullopt;
}

std::optional<Seconds> first_alarm(Seconds length, const Script& script) {
  StallDetector detector;
  return first_alarm(length, script, detector);
}

bool every(int seconds, const Activity& activity) {
  return static_cast<int>(2 * activity.time) % (2 * seconds) == 0;
}

}  // namespace

TEST(StallDetector, AStallIsNoticedOncePatienceHasRunOutAfterTheLastWork) {
  const auto alarm = first_alarm(200, [](Activity& activity, Counters& counters) {
    if (activity.time <= 100) counters.cpu += 0.5;
  });
  EXPECT_EQ(alarm, 100 + kStallTime);
}

TEST(StallDetector, ATrickleASpinnerAndAPollingLoopAreNoHeadway) {
  EXPECT_EQ(first_alarm(60,
                        [](Activity&, Counters& counters) {
                          counters.read += 80;
                          counters.cpu += 0.002;
                          counters.wakeups += 5;
                        }),
            kStallTime);
}

TEST(StallDetector, TenMinutesOfSlowWorkRaiseNoAlarm) {
  const std::pair<const char*, Script> cases[] = {
      {"cicc", [](Activity&, Counters& counters) { counters.cpu += 0.5; }},
      {"no CPU to be had", [](Activity&, Counters& counters) { counters.runnable = true; }},
      {"4 KB a second", [](Activity&, Counters& counters) { counters.read += 2048; }},
      {"into memory", [](Activity&, Counters& counters) { counters.resident += 4096; }},
      {"pip's large writes",
       [](Activity& activity, Counters& counters) {
         counters.written += every(12, activity) << 18;
       }},
      {"training that mostly waits for the GPU",
       [](Activity& activity, Counters& counters) { counters.cpu += 0.4 * every(10, activity); }},
      {"a script of small commands", [](Activity& activity, Counters&) {
         activity.processes[100 + static_cast<pid_t>(activity.time / 5)];
       }}};
  for (const auto& [name, script] : cases)
    EXPECT_EQ(first_alarm(600, script), std::nullopt) << name;
}

TEST(StallDetector, AStallEndsWithNewWork) {
  StallDetector detector;
  first_alarm(
      60, [](Activity&, Counters&) {}, detector);
  detector.observe({.time = 40, .processes = {{kPid, {}}}});
  EXPECT_EQ(detector.still_for(), 40);
  detector.observe({.time = 41, .processes = {{kPid, {.cpu = 1}}}});
  EXPECT_EQ(detector.still_for(), 0);
}

TEST(StallDetector, ADownloadThatNoCounterShowsIsToldFromATrickleByWhatArrives) {
  const auto is_fed = [](Bytes each_second, Bytes noise, bool by_loopback = true,
                         bool tls = false) {
    StallDetector detector;
    const Script script = [&](Activity& activity, Counters& counters) {
      counters.wakeups += every(1, activity);
      counters.read += tls && every(1, activity);
      activity.received.loopback += each_second * every(1, activity) + noise * every(3, activity);
    };
    first_alarm(60, script, detector);
    EXPECT_TRUE(detector.polls(kPid));
    return detector.is_fed(kPid, by_loopback);
  };
  EXPECT_TRUE(is_fed(8192, 0));
  EXPECT_FALSE(is_fed(8192, 0, false));
  EXPECT_FALSE(is_fed(8192, 0, true, true));
  EXPECT_FALSE(is_fed(105, 0));
  EXPECT_FALSE(is_fed(105, kGiB));
}

TEST(StallDetector, ASocketsOwnCounterTellsATrickleFromADownload) {
  StallDetector detector;
  for (Bytes second = 0; second <= 40; second += 4) {
    const Bytes stopped = kMiB * std::min<Bytes>(second, 20);
    detector.observe_sockets(static_cast<Seconds>(second),
                             {{1, second}, {2, 8192 * second}, {3, stopped}});
  }
  EXPECT_EQ(detector.receives(1), false);
  EXPECT_EQ(detector.receives(2), true);
  EXPECT_EQ(detector.receives(3), false);
  EXPECT_EQ(detector.receives(4), std::nullopt);
}

TEST(Reminders, AnHourOfTheSameStallIsMentionedFourTimesAndNewsAtOnce) {
  Reminders reminders;
  std::vector<Seconds> said;
  for (int still_for = 15; still_for < 3600; ++still_for) {
    if (reminders.should_look(still_for) && reminders.should_say({{"a"}}, still_for)) {
      said.push_back(still_for);
    }
  }
  ASSERT_EQ(said.size(), 4U);
  EXPECT_EQ(said[0], 15);
  EXPECT_FALSE(reminders.should_look(0));
  EXPECT_TRUE(reminders.should_look(15));
  EXPECT_FALSE(reminders.should_say({}, 15));
  EXPECT_TRUE(reminders.should_say({{"b"}}, 15));
}

}  // namespace cubake::stall
