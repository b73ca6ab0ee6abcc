#include "stall/diagnosis.h"

#include <gmock/gmock.h>

#include "stall/force_build.h"

namespace cubake::stall {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Process pip() {
  return {.pid = 1,
          .argv = {"/v/bin/python", "/v/bin/pip", "install", "x"},
          .wait = Wait::kPipeRead,
          .connections = {{"10.0.0.1:443"}}};
}

Process setup_py(Wait wait) {
  return {.pid = 2,
          .parent = 1,
          .argv = {"python", "/v/pip/_in_process.py", "build_wheel"},
          .cwd = "/src/x",
          .wait = wait};
}

std::string said_of(const ProcessTree& tree, bool compiling = false) {
  std::string text;
  for (const Finding& finding : diagnose(tree, compiling, Redactor(Environment()))) {
    text += finding.what + "\n" + finding.advice + "\n";
  }
  return text;
}

}  // namespace

TEST(Diagnosis, BlamesTheDownloaderAndNotTheInstallersIdleConnection) {
  Process setup = setup_py(Wait::kPoll);
  setup.connections = {{"10.0.0.2:443", false}};
  setup.force_build = "X_FORCE_BUILD=TRUE";
  EXPECT_THAT(said_of({pip(), setup}),
              AllOf(HasSubstr("(pid 2), running the setup.py in /src/x"),
                    HasSubstr("connect to 10.0.0.2:443"), HasSubstr("X_FORCE_BUILD=TRUE"),
                    Not(HasSubstr("10.0.0.1"))));
  setup.connections[0].is_fed = true;
  EXPECT_EQ(said_of({pip(), setup}), "");
}

TEST(Diagnosis, TheSwitchIsOfferedForCurlButNotForGit) {
  Process setup = setup_py(Wait::kChild);
  setup.force_build = "X_FORCE_BUILD=1";
  Process child{.pid = 3, .parent = 2, .argv = {"curl"}, .connections = {{"10.0.0.2:443"}}};
  EXPECT_THAT(said_of({setup, child}), HasSubstr("X_FORCE_BUILD=1"));
  child.argv = {"/usr/lib/git-core/git-remote-https"};
  EXPECT_THAT(said_of({setup, child}), AllOf(HasSubstr("10.0.0.2"), Not(HasSubstr("FORCE"))));
}

TEST(Diagnosis, ProgramsThatAreMeantToWaitAreLeftAlone) {
  const Words train = {"python", "train.py"};
  const std::vector<Connection> peers = {{"10.0.0.9:29500"}};
  const ProcessTree scenes[] = {
      {{.pid = 1, .argv = train, .wait = Wait::kSleep, .polls = true, .connections = peers}},
      {{.pid = 1, .argv = train, .wait = Wait::kEvents, .connections = peers}},
      {{.pid = 1, .argv = train, .wait = Wait::kPoll, .listens = true, .connections = peers}},
      {{.pid = 1, .argv = {"uv", "run", "train.py"}}, {.pid = 2, .parent = 1, .argv = train}},
      {{.pid = 1, .argv = {"sh", "-i"}, .wait = Wait::kRead, .input = "the terminal"},
       {.pid = 2, .parent = 1, .argv = {"vim"}, .state = 'T'}},
      {}};
  for (const ProcessTree& tree : scenes) EXPECT_EQ(said_of(tree), "");
}

TEST(Diagnosis, WhileACompilerRunsOnlyAStoppedProcessCounts) {
  ProcessTree tree = {pip(), setup_py(Wait::kSleep), {.pid = 9, .argv = {"cicc"}}};
  EXPECT_EQ(said_of(tree, true), "");
  tree[2].state = 'T';
  EXPECT_THAT(said_of(tree, true), HasSubstr("kill -CONT 9"));
}

TEST(Diagnosis, ABuildThatWaitsOnNothingKnownStillNamesItsProcess) {
  EXPECT_THAT(said_of({pip(), setup_py(Wait::kSleep)}), HasSubstr("/src/x, sleeps"));
}

TEST(Diagnosis, OnlyALockWithoutALivingOwnerIsToBeRemoved) {
  const auto about = [](LockFile lock) {
    Process setup = setup_py(Wait::kSleep);
    lock.path = "/a b/lock";
    setup.lock = lock;
    return said_of({setup});
  };
  EXPECT_THAT(about({}), AllOf(HasSubstr("is dead"), HasSubstr("rm '/a b/lock'")));
  EXPECT_THAT(about({.owner = LockOwner{5, {}, false}}), HasSubstr("(pid 5) is dead"));
  EXPECT_THAT(about({.is_shared_with_other_machines = true}),
              AllOf(HasSubstr("unless another machine"), Not(HasSubstr("dead"))));
  for (const LockFile& lock : {LockFile{.is_held = true}, LockFile{.owner = LockOwner{5, {"x"}}},
                               LockFile{.owner = LockOwner{5, {"x"}, true, true}}}) {
    EXPECT_THAT(about(lock), AllOf(HasSubstr("is alive"), Not(HasSubstr("rm "))));
  }
}

TEST(Diagnosis, ACommandLineIsOneShortLineWithoutSecrets) {
  const Words argv = {"curl", "https://me:pw@host/\x1b[2J\n", "--token", "abc",
                      std::string(500, 'x')};
  const std::string text = said_of({{.pid = 1, .argv = argv, .state = 'T'}});
  EXPECT_THAT(text,
              AllOf(HasSubstr("https://***@host"), Not(HasSubstr("abc")), Not(HasSubstr("\x1b"))));
  EXPECT_LT(text.find('\n'), 100U);
}

TEST(ForceBuild, IsReadFromTheScriptOrKnownByThePackage) {
  const Environment none;
  const char* script =
      "# OLD_FORCE_BUILD\r\nF = os.getenv('NEW_FORCE_BUILD', 'FALSE') == 'TRUE'\r\n";
  EXPECT_EQ(force_build_switch(script, "/x", none), "NEW_FORCE_BUILD=TRUE");
  EXPECT_EQ(force_build_switch(script, "/x", none.with("NEW_FORCE_BUILD", "TRUE")), "");
  EXPECT_EQ(force_build_switch(script, "/x", none.with("NEW_FORCE_BUILD", "1")),
            "NEW_FORCE_BUILD=TRUE");
  EXPECT_EQ(force_build_switch("if os.environ.get(\"A_FORCE_BUILD\"):", "/x", none),
            "A_FORCE_BUILD=1");
  EXPECT_EQ(force_build_switch("", "/tmp/pip-install-1/flash-attn_2f", none),
            "FLASH_ATTENTION_FORCE_BUILD=TRUE");
  EXPECT_EQ(force_build_switch("setup(name = 'mamba-ssm')", "/x", none), "MAMBA_FORCE_BUILD=TRUE");
  EXPECT_EQ(force_build_switch("setup(name='other')", "/x", none), "");
}

}  // namespace cubake::stall
