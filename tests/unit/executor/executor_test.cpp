// The executor with no engine around it.

#include "executor/executor.h"

#include <gmock/gmock.h>
#include <poll.h>

#include "compiler/read_compile.h"
#include "executor/job.h"
#include "support/files.h"
#include "support/process.h"

namespace cubake {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// One build that compiles `a.c` in a folder of its own.
struct SmallBuild {
  SmallBuild(Executor& executor, const Settings& settings, std::string_view source)
      : context(executor, journal, settings, Environment::current(), 022) {
    write_file(folder / "a.c", source);
    const Environment env = Environment::current();
    const Command command{find_program("gcc", env.get("PATH"), "/").value(),
                          {"gcc", "-c", "a.c", "-o", "a.o"},
                          folder.path(),
                          env};
    job = std::make_shared<Job>(context, read_compile(command));
    job->request({.umask = 022},
                 [this](Job&, std::optional<Outcome> end) { outcome = std::move(end); });
    job->start();
  }

  TemporaryFolder folder;
  Journal journal;
  BuildContext context;
  std::shared_ptr<Job> job;
  std::optional<Outcome> outcome;
};

class TwoBuilds : public testing::Test {
 protected:
  void run_until(const std::function<bool()>& done) {
    while (!done()) {
      pollfd entry{executor_.fd(), POLLIN, 0};
      ::poll(&entry, 1, 10);
      executor_.deliver();
      executor_.check();
      executor_.dispatcher().admit();
    }
  }

  const TemporaryFolder scratch_;
  const Settings settings_{.cache_dir = scratch_ / "cache"};
  const Environment env_ = Environment::current();
  const Machine machine_{env_};
  StepGroups groups_;
  Executor executor_{{settings_, env_, machine_, {.slots = 1}, scratch_.path(), groups_}};
};

TEST_F(TwoBuilds, ShareOneSlotAndKeepTheirOwnSettingsAndRecords) {
  Settings debugging = settings_;
  debugging.debug_dir = scratch_ / "debug";
  make_folders(debugging.debug_dir);
  SmallBuild good(executor_, debugging, "int good_symbol;\n");
  SmallBuild bad(executor_, settings_, "#error broken\n");
  run_until([&] {
    EXPECT_LE(executor_.progress(good.journal).running.size() +
                  executor_.progress(bad.journal).running.size(),
              1);
    return good.outcome && bad.outcome;
  });
  executor_.close();

  EXPECT_THAT(read_file(good.folder / "a.o"), HasSubstr("good_symbol"));
  EXPECT_THAT(bad.outcome->err, HasSubstr("broken"));
  EXPECT_EQ(good.job->record().end, CommandEnd::kBuilt);
  EXPECT_EQ(bad.job->record().end, CommandEnd::kFailed);
  EXPECT_EQ(good.journal.record.steps.size(), 1);
  EXPECT_EQ(bad.journal.record.steps.size(), 1);
  EXPECT_THAT(list_folder(debugging.debug_dir), ElementsAre("1"));
  EXPECT_THAT(list_folder(good.context.debug.path()), ElementsAre("a.c"));
}

TEST_F(TwoBuilds, OneGoesOnWhenTheOtherIsCancelledAndGone) {
  auto first = std::make_unique<SmallBuild>(executor_, settings_, "int first_symbol;\n");
  run_until([&] { return first->journal.has_open_tasks(); });
  SmallBuild second(executor_, settings_, "int second_symbol;\n");
  first->job->cancel();
  run_until([&] { return !first->journal.has_open_tasks(); });
  EXPECT_FALSE(exists(first->folder / "a.o"));
  first.reset();

  run_until([&] { return second.outcome.has_value(); });
  executor_.close();
  EXPECT_THAT(read_file(second.folder / "a.o"), HasSubstr("second_symbol"));
}

}  // namespace
}  // namespace cubake
