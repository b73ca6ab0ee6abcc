#include "schedule/replay.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "support/text.h"

namespace cubake {
namespace {

constexpr Bytes kPlenty = 4096 * kGiB;

ReplayCommand one_step(Seconds duration, const char* tool = "compile") {
  return {.steps = {{tool, "", duration, 100 * kMiB}}};
}

// The graph that nvcc's steps form, for two targets.
ReplayCommand nvcc_command(Seconds parse, Seconds kernels) {
  return {.steps = {{"preprocess", "", 1.5, 160 * kMiB},
                    {"cudafe++", "", parse, 1200 * kMiB, {0}},
                    {"preprocess", "80", 1.5, 160 * kMiB},
                    {"cicc", "80", 0.7 * parse + kernels, 1300 * kMiB, {2}},
                    {"ptxas", "80", kernels / 3, 200 * kMiB, {3}},
                    {"preprocess", "90", 1.5, 160 * kMiB},
                    {"cicc", "90", 0.7 * parse + kernels, 1300 * kMiB, {5}},
                    {"ptxas", "90", kernels / 3, 200 * kMiB, {6}},
                    {"fatbinary", "", 0.05, 20 * kMiB, {4, 7}},
                    {"host", "", 0.9 * parse, 660 * kMiB, {1, 8}}}};
}

// Records extensions as setuptools builds them: a run of ninja and then a link, one after another.
class Package {
 public:
  void add_extension(std::vector<ReplayCommand> compiles, Seconds link_time = 0.5) {
    ++groups_;
    for (ReplayCommand& compile : compiles) {
      compile.source = "/p/" + std::to_string(commands.size());
      compile.group = groups_;
      compile.requested = clock_;
      compile.ended = clock_ + 1000;
      commands.push_back(compile);
    }
    ReplayCommand link = one_step(link_time, "link");
    link.is_compile = false;
    link.arrived = link.requested = clock_ + 1000;
    link.ended = clock_ += 1001;
    commands.push_back(link);
  }

  std::vector<ReplayCommand> commands;

 private:
  std::uint64_t groups_ = 0;
  Seconds clock_ = 0;
};

// A binding file and a few kernel files for each extension; one kernel file in six is heavy.
Package random_package(unsigned seed, int extensions) {
  std::mt19937 random(seed);
  const auto between = [&](double low, double high) {
    return low + (high - low) * static_cast<double>(random() % 1000) / 1000;
  };
  Package package;
  for (int extension = 0; extension < extensions; ++extension) {
    std::vector<ReplayCommand> compiles{one_step(between(25, 50))};
    for (unsigned files = random() % 5 == 0 ? 12 : 1; files > 0; --files) {
      compiles.push_back(nvcc_command(between(8, 14), between(0, random() % 6 == 0 ? 50 : 5)));
    }
    package.add_extension(compiles);
  }
  return package;
}

}  // namespace

TEST(Replay, LookAheadOverlapsWhatThePlainBuildRunsInTurn) {
  Package package;
  for (int extension = 0; extension < 12; ++extension) package.add_extension({one_step(10)}, 1);
  const ReplayResult result = replay(package.commands, {12, kPlenty});
  EXPECT_DOUBLE_EQ(result.plain, 12 * 11);
  EXPECT_DOUBLE_EQ(result.work, 12 * 11);
  EXPECT_DOUBLE_EQ(result.critical_path, 10 + 12);
  EXPECT_DOUBLE_EQ(result.makespan, 10 + 12);
  EXPECT_EQ(result.critical_steps.size(), 1 + 12);
  EXPECT_EQ(result.peak_memory, 1200 * kMiB);
}

TEST(Replay, TheCriticalPathGoesThroughOneTarget) {
  const std::vector<ReplayCommand> commands{nvcc_command(10, 30)};
  const ReplayResult result = replay(commands, {8, kPlenty});
  Words tools;
  for (const StepIndex at : result.critical_steps) tools.push_back(commands[0].steps[at.step].tool);
  EXPECT_EQ(tools, (Words{"preprocess", "cicc", "ptxas", "fatbinary", "host"}));
  EXPECT_DOUBLE_EQ(result.critical_path, 1.5 + 37 + 10 + 0.05 + 9);
  EXPECT_DOUBLE_EQ(result.makespan, result.critical_path);
  EXPECT_DOUBLE_EQ(result.plain, result.work);
}

TEST(Replay, ThePlainBuildSharesCoresAmongTwoMoreJobs) {
  Package package;
  package.add_extension({one_step(1), one_step(1), one_step(1), one_step(1), one_step(5)}, 0);
  EXPECT_DOUBLE_EQ(replay(package.commands, {2, kPlenty}).plain, 2 + 5);
  EXPECT_DOUBLE_EQ(replay(package.commands, {2, kPlenty}).makespan, 5);
}

TEST(Replay, KeepsTheBuildsOwnPausesAndDropsWhatItNeverAskedFor) {
  std::vector<ReplayCommand> commands{one_step(2), one_step(3), one_step(99)};
  commands[0].arrived = commands[0].requested = 10;
  commands[0].ended = 20;
  commands[1].arrived = commands[1].requested = 24;
  commands[1].ended = 30;
  commands[2].requested = -1;
  const ReplayResult result = replay(commands, {4, kPlenty});
  EXPECT_DOUBLE_EQ(result.makespan, 2 + 4 + 3);
  EXPECT_DOUBLE_EQ(result.work, 5);
}

TEST(Replay, ALongSpeculativeChainIsNotLeftToTheEnd) {
  Package package;
  for (int extension = 0; extension < 10; ++extension) {
    package.add_extension(std::vector(8, one_step(10)));
  }
  package.add_extension({nvcc_command(10, 100)});
  const ReplayResult result = replay(package.commands, {4, kPlenty});
  EXPECT_LT(result.makespan, 1.05 * result.lower_bound);
}

TEST(Replay, PackagesOfManyExtensionsComeCloseToTheLowerBound) {
  constexpr unsigned kPackages = 5;
  for (const unsigned cores : {2, 16, 32, 48}) {
    double sum = 0;
    for (unsigned seed = 1; seed <= kPackages; ++seed) {
      const ReplayResult result = replay(random_package(seed, 30).commands, {cores, kPlenty});
      const double ratio = result.makespan / result.lower_bound;
      EXPECT_GE(ratio, 1 - 1e-9);
      EXPECT_LT(ratio, cores == 32 ? 1.11 : 1.1) << cores << " cores, seed " << seed;
      sum += ratio;
    }
    EXPECT_LT(sum / kPackages, cores == 2 ? 1.01 : 1.06) << cores << " cores";
  }
}

TEST(Replay, StaysInsideASmallBudgetAndStillFillsIt) {
  const auto commands = random_package(1, 12).commands;
  const ReplayResult result = replay(commands, {48, 8 * kGiB});
  EXPECT_LE(result.peak_memory, 8 * kGiB);
  EXPECT_LT(result.makespan, result.work / 5);  // Five of the largest steps fit.
}

TEST(Replay, AClusterTakesTheHeavyStepsAndIsKeptFed) {
  std::vector<ReplayCommand> compiles;
  for (int file = 0; file < 200; ++file) {
    compiles.push_back(nvcc_command(4, 100 + file % 7 * 30));
    for (ReplayStep& step : compiles.back().steps) {
      step.may_leave = is_one_of(step.tool, {"cicc", "ptxas"});
    }
  }
  Package package;
  package.add_extension(compiles);
  const Seconds alone = replay(package.commands, {16, kPlenty}).makespan;
  const ReplayResult spread = replay(package.commands, {16, kPlenty}, {48, kPlenty, kPlenty, 1});
  EXPECT_LT(spread.makespan, alone / 3.5);
  EXPECT_GE(spread.makespan, spread.lower_bound);
  EXPECT_LT(spread.makespan, 1.15 * spread.lower_bound);
}

TEST(Replay, ADamagedRecordStillEnds) {
  std::mt19937 random(1);
  const double odd[] = {0, 0, 1, 2, 3, -1, NAN, INFINITY, 1e300};
  const auto any = [&] { return odd[random() % std::size(odd)]; };
  for (int round = 0; round < 300; ++round) {
    std::vector<ReplayCommand> commands(random() % 8);
    for (ReplayCommand& command : commands) {
      command = {"", random() % 2 == 0, random() % 3, any(), any(), any()};
      for (unsigned steps = random() % 4; steps > 0; --steps) {
        command.steps.push_back(
            {"", "", any(), Bytes{random()} << (random() % 40), {random() % 4}});
      }
    }
    const ReplayResult result = replay(commands, {static_cast<unsigned>(random() % 3), kGiB});
    ASSERT_TRUE(std::isfinite(result.makespan) && std::isfinite(result.plain));
    ASSERT_GE(result.makespan, result.lower_bound - 1e-3);
  }
}

}  // namespace cubake
