#include "schedule/history.h"

#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "schedule/history_file.h"
#include "support/files.h"
#include "support/text.h"

namespace cubake {

class HistoryTest : public testing::Test {
 protected:
  void remember(const StepName& step, Seconds duration) const {
    History history(path_);
    history.learn(step, {duration, kGiB});
    history.save();
  }
  Seconds recall(const StepName& step) const { return History(path_).estimate(step).duration; }
  static Seconds default_duration(const char* tool) {
    return History("").estimate({tool}).duration;
  }

  TemporaryFolder folder_;
  std::string path_ = folder_ / "new/history";
};

TEST_F(HistoryTest, EstimatesCautiouslyUntilTheToolHasRun) {
  History history(path_);
  EXPECT_GE(history.estimate({"cicc", "/a/x.cu"}).memory, 3 * kGiB);
  history.learn({"cicc", "/a/y.cu"}, {2, 100 * kMiB});
  const Estimate like = history.estimate({"cicc", "/a/x.cu"});
  EXPECT_EQ(like.duration, 2);
  EXPECT_GT(like.memory, 100 * kMiB);
  EXPECT_LT(like.memory, 120 * kMiB);
}

TEST_F(HistoryTest, WeighsAnUnseenStepByItsSize) {
  History history(path_);
  EXPECT_GT(history.estimate({"cicc", "/a/x.cu", "", 50000}).duration,
            2 * history.estimate({"cicc", "/a/x.cu", "", 5000}).duration);
  history.learn({"ptxas", "/a/y.cu", "", 0, kMiB}, {2, kMiB});
  EXPECT_EQ(history.estimate({"ptxas", "/a/x.cu", "", 0, 10 * kMiB}).duration, 20);
  EXPECT_EQ(history.estimate({"ptxas", "/a/x.cu"}).duration, 2);
}

TEST_F(HistoryTest, GrowsSureWithEachFileAndCountsStepsThatAreStillRunning) {
  History history(path_);
  const StepName unseen{"cicc", "/a/x.cu"};
  EXPECT_TRUE(history.estimate(unseen).is_guess);
  for (const char* file : {"/a/1", "/a/2", "/a/3", "/a/4"})
    history.learn({"cicc", file}, {10, kMiB});
  EXPECT_EQ(history.estimate(unseen).doubt, 0.5);
  history.set_overdue({{{"cicc", "/a/5"}, 60}});
  EXPECT_EQ(history.estimate(unseen).duration, 20);
  history.set_overdue({});
  EXPECT_EQ(history.estimate(unseen).duration, 10);
}

TEST_F(HistoryTest, TakesSharedHeadersIntoAccount) {
  History history(path_);
  StepName step{
      .tool = "compile", .source = "/a/x.cpp", .has_large_headers = true, .time_factor = 2};
  EXPECT_LT(history.estimate(step).doubt, 1);
  EXPECT_GT(history.estimate(step).lead, 0);
  history.learn(step, {40, kMiB});
  step.source = "/a/y.cpp";
  step.time_factor = 0.5;
  EXPECT_EQ(history.estimate(step).duration, 10);
  EXPECT_EQ(history.estimate(step).lead, 0);
  EXPECT_TRUE(history.estimate({"compile", "/a/small.c"}).is_guess);
}

TEST_F(HistoryTest, SharedHeadersSaveMoreOfASmallerText) {
  const auto share_left = [history = History(path_)](Bytes input) {
    StepName step{.tool = "host", .source = "/a/x.cu", .input = input, .has_large_headers = true};
    const Seconds plain = history.estimate(step).duration;
    step.time_factor = 0.5;
    return history.estimate(step).duration / plain;
  };
  EXPECT_DOUBLE_EQ(share_left(17 * kMiB), 0.5);
  EXPECT_NEAR(share_left(14 * kMiB), 0.26, 0.01);
  EXPECT_DOUBLE_EQ(share_left(6 * kMiB), 0.25);
}

TEST_F(HistoryTest, OneParserShowsThePaceOfTheOthers) {
  History history(path_);
  const StepName host{.tool = "host", .source = "/a/x.cu", .has_large_headers = true};
  const Seconds typical = history.estimate(host).duration;
  history.learn({.tool = "cudafe++", .source = "/a/y.cu", .has_large_headers = true}, {50, kMiB});
  EXPECT_GT(history.estimate(host).duration, 2 * typical);
}

TEST_F(HistoryTest, PreprocessingShowsThePaceUntilAParserHasEnded) {
  const StepName step{.tool = "compile", .source = "/a/x.cpp", .has_large_headers = true};
  History slow(path_);
  History fast(path_);
  const Seconds typical = slow.estimate(step).duration;
  for (int i = 0; i < 8; ++i) {
    slow.learn_preprocessing(17 * kMiB, 4);
    fast.learn_preprocessing(17 * kMiB, 1);
  }
  EXPECT_GT(slow.estimate(step).duration, 1.5 * typical);
  EXPECT_LT(fast.estimate(step).duration, 0.7 * typical);
  slow.learn({.tool = "host", .source = "/a/y.cu", .has_large_headers = true}, {20, kMiB});
  EXPECT_LT(slow.estimate(step).duration, 1.2 * typical);
}

TEST_F(HistoryTest, PtxasFollowsItsCiccByTheRatioOfThisBuild) {
  History history(path_);
  const StepName ptxas{"ptxas", "/a/x.cu", "sm_90"};
  history.learn({"cicc", "/a/x.cu", "compute_90"}, {100, kMiB});
  EXPECT_EQ(history.estimate(ptxas).duration, 50);
  EXPECT_LT(history.estimate(ptxas).doubt, 1);
  history.learn({"cicc", "/a/y.cu", "compute_90"}, {80, kMiB});
  history.learn({"ptxas", "/a/y.cu", "sm_90"}, {10, kMiB});
  EXPECT_EQ(history.estimate(ptxas).duration, 20);
}

TEST_F(HistoryTest, FilesWithAPartOfTheHeadersSayNothingAboutTheOthers) {
  History history(path_);
  const StepName whole{.tool = "compile", .source = "/a/x.cpp", .has_large_headers = true};
  const StepName part{
      .tool = "compile", .source = "/a/y.cpp", .has_large_headers = true, .header_weight = 0.25};
  const Seconds before = history.estimate(whole).duration;
  EXPECT_EQ(history.estimate(part).duration, before / 4);
  history.learn(part, {100, kMiB});
  EXPECT_EQ(history.estimate(whole).duration, before);
}

TEST_F(HistoryTest, OneGiantDoesNotSetTheSizeOfAllItsLikes) {
  History history(path_);
  for (int i = 0; i < 30; ++i) history.learn({"cicc", "/a/" + std::to_string(i)}, {1, 100 * kMiB});
  history.learn({"cicc", "/a/giant.cu", "compute_80"}, {1, 4 * kGiB});
  EXPECT_LT(history.estimate({"cicc", "/a/new.cu"}).memory, kGiB);
  EXPECT_GE(history.estimate({"cicc", "/a/giant.cu", "compute_90"}).memory, 4 * kGiB);
}

TEST_F(HistoryTest, KnowsAFileInAnyOfPipsAndUvsFolders) {
  const Words roots{"/tmp/pip-req-build-a1b2c3d4/", "/tmp/pip-install-x9y8z7w6/pkg_0123abcd/",
                    "/home/u/.cache/uv/sdists-v9/pypi/pkg/1.0/Zk3_aQ/src/"};
  for (const char* name : {"top.cu", "src/k.cu", "csrc/deep/k.cu"}) {
    remember({"cicc", roots[0] + name}, 123);
    for (const std::string& root : roots) EXPECT_EQ(recall({"cicc", root + name}), 123) << name;
  }
  EXPECT_EQ(recall({"cicc", roots[0] + "other/k.cu"}), default_duration("cicc"));
  EXPECT_EQ(recall({"ptxas", roots[0] + "top.cu"}), default_duration("ptxas"));
}

TEST_F(HistoryTest, FindsEveryEntryWhateverItsName) {
  std::mt19937 random(1);
  std::vector<StepName> steps;
  History history(path_);
  for (int i = 0; i < 300; ++i) {
    std::string name;
    for (unsigned n = random() % 4; n > 0; --n) name += "a \t\n\xff."[random() % 6];
    steps.push_back({"host", "/d/" + name + std::to_string(i % 100), std::to_string(i / 100)});
    history.learn(steps.back(), {static_cast<Seconds>(i), 1});
  }
  history.save();
  for (int i = 0; i < 300; ++i) EXPECT_EQ(recall(steps[i]), i);
}

TEST_F(HistoryTest, BuildsThatSaveAtOnceAllCountAndTheLatestWins) {
  std::vector<std::thread> builds;
  builds.reserve(4);
  for (int i = 0; i < 4; ++i) {
    builds.emplace_back([this, i] { remember({"host", "/d/" + std::to_string(i)}, 100 + i); });
  }
  for (std::thread& build : builds) build.join();
  remember({"host", "/d/0"}, 7);
  EXPECT_EQ(recall({"host", "/d/0"}), 7);
  for (int i = 1; i < 4; ++i) EXPECT_EQ(recall({"host", "/d/" + std::to_string(i)}), 100 + i);
}

TEST_F(HistoryTest, DropsTheOldestBeyondItsLimit) {
  constexpr size_t kLimit = scheduling::HistoryFile::kMostEntries;
  std::string text = "cubake history 1\n";
  for (size_t i = 0; i < kLimit; ++i) {
    text += "host\td/" + std::to_string(100000 + i) +
            (i == 5 ? "\t\t77000\t1\t1\n" : "\t\t77000\t1\t2\n");
  }
  make_folders(folder_of(path_));
  write_file(path_, text);
  remember({"host", "/d/new"}, 7);
  EXPECT_EQ(recall({"host", "/d/new"}), 7);
  EXPECT_EQ(recall({"host", "/d/100004"}), 77);
  EXPECT_EQ(recall({"host", "/d/100005"}), default_duration("host"));
}

TEST_F(HistoryTest, DamageOrAnotherVersionIsOnlyForgetting) {
  remember({"host", "/d/a"}, 77);
  const std::string good = read_file(path_);
  write_file(path_, replace_all(good, "history 1", "history 2"));
  EXPECT_EQ(recall({"host", "/d/a"}), default_duration("host"));
  for (size_t size = 0; size < good.size(); ++size) {
    write_file(path_, good.substr(0, size));
    const Seconds recalled = recall({"host", "/d/a"});
    EXPECT_TRUE(recalled == 77 || recalled == default_duration("host")) << size;
    remember({"host", "/d/b"}, 5);
    EXPECT_EQ(recall({"host", "/d/b"}), 5);
  }
}

TEST_F(HistoryTest, AFolderThatCannotBeWrittenIsNoError) {
  write_file(folder_ / "new", "a file in the folder's place");
  EXPECT_NO_THROW(remember({"host", "/d/a"}, 77));
}

}  // namespace cubake
