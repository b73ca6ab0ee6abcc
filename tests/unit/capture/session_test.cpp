#include "capture/session.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "capture/client/announce.h"
#include "capture/launch.h"
#include "support/files.h"
#include "support/mirror/mirror.h"

namespace cubake {
namespace {

const Launch kSampleLaunch{"/run/x", "/lib/cubake", 3, 40, ~std::uint64_t{0}, true, 7, 2};

TEST(Launch, SurvivesTheEnvironment) {
  const Launch got = launch_of(with_capture({}, kSampleLaunch)).value();
  EXPECT_EQ(std::tie(got.folder, got.helpers, got.jobs, got.width, got.group, got.keep_going,
                     got.slot, got.depth),
            std::tuple("/run/x", "/lib/cubake", 3u, 40u, kSampleLaunch.group, true, 7u, 2u));
  EXPECT_FALSE(launch_of({}));
  EXPECT_FALSE(launch_of(with_capture({}, kSampleLaunch).with("_CUBAKE_CONTEXT", "1,x")));
}

TEST(Launch, TheUsersListsComeBackExactly) {
  EXPECT_TRUE(without_capture(with_capture({}, kSampleLaunch)).entries().empty());
  EXPECT_TRUE(rc::check([] {
    const auto list = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("a/: =")));
    const Environment own(Words{"LD_PRELOAD=" + list, "ASAN_OPTIONS=" + list});
    const Environment twice = with_capture(with_capture(own, kSampleLaunch), kSampleLaunch);
    RC_ASSERT(without_capture(twice).entries() == own.entries());
  }));
}

TEST(Launch, LibrariesAddedLaterAreKept) {
  const Environment env = with_capture({}, kSampleLaunch);
  const std::string ours = env.get("LD_PRELOAD");
  EXPECT_EQ(without_capture(env.with("LD_PRELOAD", ours + " b.so")).get("LD_PRELOAD"), "b.so");
  EXPECT_EQ(
      without_capture(env.with("LD_PRELOAD", "/x" + ours + ":" + ours + ":b.so")).get("LD_PRELOAD"),
      "/x" + ours + ":b.so");
}

TEST(Session, JoinsOnlyALaunchThatAnswersHoweverDeepItsFolder) {
  const TemporaryFolder temporary;
  const std::string folder = temporary / std::string(200, 'x');
  make_folders(folder);
  const Command nested{"/bin/true", {"true"}, "/", with_capture({}, {folder, "/lib/cubake"})};
  EXPECT_FALSE(join_running_launch(nested));
  Fd listener = listen_for_clients(folder);
  EXPECT_TRUE(join_running_launch(nested));
  listener.reset();
  EXPECT_FALSE(join_running_launch(nested));
}

TEST(Announce, MapsBothSpellingsOfTheScratchFolderAndRunsInAMirror) {
  const TemporaryFolder project;
  const TemporaryFolder launch;
  const std::string real = real_path(project.path()).value() + "/build/temp";
  const std::string scratch = real_path(launch.path()).value() + "/look-ahead-1";
  make_folders(scratch + real + "/csrc");
  const LookAheadFolders folders{scratch, "../.." + scratch + real, "build/temp"};
  const Command announced{"/bin/cc",
                          {"cc", "-I" + folders.scratch_build_temp, scratch + real + "/a.o"},
                          scratch + real,
                          Environment(Words{"PWD=" + scratch + real})};
  const Command mapped = as_in_real_build(announced, folders);
  EXPECT_EQ(mapped.argv, (Words{"cc", "-Ibuild/temp", real + "/a.o"}));
  EXPECT_EQ(mapped.cwd, real);
  EXPECT_EQ(mapped.env.get("PWD"), real);
  EXPECT_TRUE(list_folder(project.path()).empty());
  EXPECT_EQ(list_folder(working_folder(mapped)), Words{"csrc"});
}

}  // namespace
}  // namespace cubake
