// Faults that a real cluster cannot be made to show on demand.

#include "cluster/cluster.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "support/files.h"

namespace cubake {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct FaultyBackend : Backend {
  BackendState state() const override { return {true, {2, 16 * kGiB, 8 * kGiB}}; }
  RemoteResult run(const RemoteAction&, Bytes memory, const std::string& folder,
                   const std::function<bool()>&) override {
    declared.push_back(memory);
    for (const std::string& name : writes) write_file(join_path(folder, name), "there");
    return answer;
  }

  RemoteResult answer{.status = RemoteStatus::kRan, .node = "far"};
  Words writes = {"k.ptx"};
  std::vector<Bytes> declared;
};

class Faults : public testing::Test, public StepContext, public Runner {
 protected:
  void set_process_group(pid_t) override {}
  bool stopped() const override { return false; }
  void wait_without_slot(const std::function<bool()>&) override {}
  void try_remotely(const RemoteRun& run) override { run(3 * kGiB); }
  void keep_failure(std::string_view, const Outcome& outcome) override {
    failures_.push_back(outcome.err);
  }
  StepResult run(const Step&, StepContext&) override {
    write_file(folder_ / "k.ptx", "here");
    return {};
  }

  std::string where_it_ends() {
    cluster_.run(step_, *this, *this);
    return read_file(folder_ / "k.ptx");
  }

  Words failures_;
  TemporaryFolder folder_;
  Step step_{.kind = StepKind::kDeviceCompile,
             .command = {"/proc/self/exe", {"cicc", "-o", folder_ / "k.ptx"}, "/"},
             .work_folder = folder_.path(),
             .outputs = {"k.ptx"}};
  FaultyBackend* backend_ = new FaultyBackend;
  Cluster cluster_{std::unique_ptr<Backend>(backend_)};
};

TEST_F(Faults, OnlyDeclaredOutputsAreTaken) {
  backend_->writes.emplace_back("other");
  EXPECT_EQ(where_it_ends(), "there");
  EXPECT_THAT(list_folder(folder_.path()), ElementsAre("k.ptx"));
}

TEST_F(Faults, ASuccessWithNoOutputIsNotBelieved) {
  backend_->writes.clear();
  EXPECT_EQ(where_it_ends(), "here");
}

TEST_F(Faults, ANodesOwnTroubleIsNoCompileError) {
  for (const Outcome& outcome : std::vector<Outcome>{
           {{1}, "", "cicc: /lib/libc.so.6: version `GLIBC_2.34' not found"},
           {{4}, "", "Catastrophic error: error while writing: No space left on device"},
           {{1}, "", "LLVM ERROR: out of memory"},
           {{0, SIGILL}, "", "error: whatever"}}) {
    backend_->answer.outcome = outcome;
    EXPECT_EQ(where_it_ends(), "here") << outcome.err;
    EXPECT_THAT(std::exchange(failures_, {}), ElementsAre(outcome.err)) << "--debug keeps it";
  }
  EXPECT_EQ(backend_->declared.size(), 4) << "none is tried there again";
  EXPECT_THAT(cluster_.status().warning, HasSubstr("GLIBC_2.34"));
  EXPECT_EQ(cluster_.status().room.cores, 0) << "the cluster is given a rest";
}

TEST_F(Faults, RaysMemoryKillDoublesTheRequest) {
  backend_->answer = {RemoteStatus::kOutOfMemory, "killed"};
  EXPECT_EQ(where_it_ends(), "here");
  EXPECT_THAT(backend_->declared, ElementsAre(3 * kGiB, 6 * kGiB));
}

TEST_F(Faults, WhatNeedsThisMachineStays) {
  const Step plain = step_;
  for (const char* word : {"-g", "--generate-line-info", "--options-file=/x/y", "@etc"}) {
    step_ = plain;
    step_.command.argv.emplace_back(word);
    EXPECT_EQ(where_it_ends(), "here") << word;
  }
  step_ = plain;
  write_file(step_.command.program = folder_ / "cicc", "#!/bin/sh\n");
  EXPECT_EQ(where_it_ends(), "here");
  EXPECT_THAT(backend_->declared, ElementsAre());
}

}  // namespace
}  // namespace cubake
