#include "system/limits.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "support/files.h"
#include "system/scratch.h"

namespace cubake {

// A machine of 16 CPUs and 64 GB, 60 of them available.
class FakeMachine : public testing::Test {
 protected:
  FakeMachine() {
    write({{"sys/devices/system/cpu/online", "0-15\n"},
           {"proc/meminfo", "MemTotal:  67108864 kB\nMemFree: 1 kB\nMemAvailable: 62914560 kB\n"},
           {"proc/self/status", "Uid:\t1000\t1000\nCpus_allowed_list:\t0-63\n"}});
  }

  void write(const std::map<std::string, std::string>& files) {
    for (const auto& [name, text] : files) {
      make_folders(folder_of(root_ / name));
      write_file(root_ / name, written_[name] = text);
    }
  }
  void mount_v2(const std::string& own, const std::string& mounted = "/") {
    write({{"proc/self/cgroup", "0::" + own + "\n"},
           {"proc/self/mountinfo",
            "30 1 0:26 " + mounted + " /cg rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"}});
  }
  void mount_v1() {
    write({{"proc/self/cgroup", "4:memory:/job/step\n3:cpuset:/set\n2:cpu,cpuacct:/job/step\n"},
           {"proc/self/mountinfo",
            "31 1 0:27 / /cg/memory rw - cgroup cgroup rw,memory\n"
            "32 1 0:28 / /cg/cpu\\040time rw - cgroup cgroup rw,cpu,cpuacct\n"
            "33 1 0:29 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"}});
  }
  Limits limits(const Words& env = {}) const {
    return Machine(Environment(env), root_.path()).limits();
  }
  Bytes free_memory(const Words& env = {}) const {
    return Machine(Environment(env), root_.path()).free_memory();
  }
  static std::string mebibytes(Bytes count) { return std::to_string(count * kMiB) + "\n"; }

  TemporaryFolder root_;
  std::map<std::string, std::string> written_;
};

TEST_F(FakeMachine, WithoutLimitsTheMachineCounts) {
  EXPECT_EQ(limits().cpus, 16);
  EXPECT_EQ(limits().cpus_from, "machine");
  EXPECT_EQ(limits().memory, 64 * kGiB);
  EXPECT_FALSE(limits().processes);
  EXPECT_EQ(free_memory(), 60 * kGiB);
}

TEST_F(FakeMachine, AnUnlimitedV2CgroupTakesItsParentsLimits) {
  mount_v2("/job/step");
  write({{"cg/job/cpu.max", "150000 100000\n"},
         {"cg/job/memory.max", mebibytes(2048)},
         {"cg/job/pids.max", "100\n"},
         {"cg/job/pids.current", "30\n"},
         {"cg/job/step/cpu.max", "max 100000\n"},
         {"cg/job/step/memory.max", "max\n"},
         {"cg/job/step/pids.max", "max\n"}});
  EXPECT_EQ(limits().cpus, 2);
  EXPECT_EQ(limits().cpus_from, "cgroup");
  EXPECT_EQ(limits().memory, 2 * kGiB);
  EXPECT_EQ(limits().memory_from, "cgroup");
  EXPECT_EQ(limits().processes, 70);
  write({{"cg/job/step/memory.high", mebibytes(1024)}});
  EXPECT_EQ(limits().memory, kGiB);
}

TEST_F(FakeMachine, AnUnlimitedV1CgroupTakesItsParentsLimits) {
  mount_v1();
  write({{"cg/cpu time/job/cpu.cfs_quota_us", "200000\n"},
         {"cg/cpu time/job/cpu.cfs_period_us", "100000\n"},
         {"cg/cpu time/job/step/cpu.cfs_quota_us", "-1\n"},
         {"cg/cpu time/job/step/cpu.cfs_period_us", "100000\n"},
         {"cg/memory/job/memory.limit_in_bytes", mebibytes(2048)},
         {"cg/memory/job/memory.usage_in_bytes", mebibytes(1000)},
         {"cg/memory/job/memory.stat", "inactive_file 1\ntotal_inactive_file " + mebibytes(400)},
         {"cg/memory/job/step/memory.limit_in_bytes", "9223372036854771712\n"}});
  EXPECT_EQ(limits().cpus, 2);
  EXPECT_EQ(limits().memory, 2 * kGiB);
  EXPECT_EQ(free_memory(), 1448 * kMiB);
}

TEST_F(FakeMachine, V1TellsOfAncestorsThatAreHidden) {
  mount_v1();
  write({{"cg/memory/memory.limit_in_bytes", "9223372036854771712\n"},
         {"cg/memory/memory.stat", "hierarchical_memory_limit " + mebibytes(512)}});
  EXPECT_EQ(limits().memory, 512 * kMiB);
}

TEST_F(FakeMachine, ACpusetAloneLimitsTheCpus) {
  mount_v1();
  write({{"cg/cpuset/set/cpuset.cpus", "0-1,8\n"}});
  EXPECT_EQ(limits().cpus, 3);
  mount_v2("/job/step");
  write({{"cg/job/cpuset.cpus.effective", "4-7\n"}});
  EXPECT_EQ(limits().cpus, 4);
}

TEST_F(FakeMachine, AContainerSeesItsCgroupAtTheMountPoint) {
  write({{"cg/memory.max", mebibytes(900)}, {"cg/inner/memory.max", mebibytes(800)}});
  for (const char* own : {"/docker/abc", "/", "/../inner"}) {
    mount_v2(own, "/docker/abc");
    EXPECT_EQ(limits().memory, 900 * kMiB) << own;
  }
  mount_v2("/docker/abc/inner", "/docker/abc");
  EXPECT_EQ(limits().memory, 800 * kMiB);
}

TEST_F(FakeMachine, FreeMemoryIsTheLeastThatAnyAncestorLeavesWithIdleCacheAsFree) {
  mount_v2("/job/step");
  write({{"cg/job/memory.max", mebibytes(4000)},
         {"cg/job/memory.current", mebibytes(3900)},
         {"cg/job/memory.stat", "shmem " + mebibytes(900) + "file_mapped " + mebibytes(100) +
                                    "inactive_file " + mebibytes(500) + "active_file " +
                                    mebibytes(200)},
         {"cg/job/step/memory.max", mebibytes(2000)},
         {"cg/job/step/memory.current", mebibytes(100)}});
  EXPECT_EQ(free_memory(), 700 * kMiB);
  write({{"cg/job/step/memory.current", mebibytes(2100)}});
  EXPECT_EQ(free_memory(), 0);
}

TEST_F(FakeMachine, AffinityCountsOnlyCpusThatAreOnline) {
  write({{"proc/self/status", "Cpus_allowed_list:\t2,14-31\n"}});
  EXPECT_EQ(limits().cpus, 3);
  EXPECT_EQ(limits().cpus_from, "affinity");
}

TEST_F(FakeMachine, SlurmCountsInsideAJob) {
  const Words job{"SLURM_JOB_ID=7", "SLURM_CPUS_ON_NODE=8", "SLURM_CPUS_PER_TASK=4",
                  "SLURM_MEM_PER_CPU=512"};
  EXPECT_EQ(limits(job).cpus, 4);
  EXPECT_EQ(limits(job).cpus_from, "Slurm");
  EXPECT_EQ(limits(job).memory, 4 * kGiB);
  EXPECT_LT(free_memory(job), 4 * kGiB);
  EXPECT_EQ(limits({"SLURM_JOB_ID=7", "SLURM_MEM_PER_NODE=3072"}).memory, 3 * kGiB);
  EXPECT_EQ(limits({"SLURM_JOB_ID=7", "SLURM_MEM_PER_NODE=0"}).memory, 64 * kGiB);
  EXPECT_EQ(limits({"SLURM_JOB_ID=7", "SLURM_MEM_PER_GPU=1024", "SLURM_GPUS_ON_NODE=2"}).memory,
            2 * kGiB);
  EXPECT_EQ(limits({"SLURM_CPUS_PER_TASK=4"}).cpus, 16);
}

TEST_F(FakeMachine, TheProcessLimitCountsTheUsersThreadsAndSparesRoot) {
  write({{"proc/self/limits", "Max processes             50       60       processes\n"},
         {"proc/self/uid_map", "         0          0 4294967295\n"},
         {"proc/10/status", "Uid:\t1000\t1000\nThreads:\t12\n"},
         {"proc/11/status", "Uid:\t0\t0\nThreads:\t30\n"}});
  EXPECT_EQ(limits().processes, 38);
  write({{"proc/self/status", "Uid:\t0\t0\n"}});
  EXPECT_FALSE(limits().processes);
  write({{"proc/self/uid_map", "0 1000 1\n"}});
  EXPECT_EQ(limits().processes, 20);
}

TEST_F(FakeMachine, DamagedFilesStillLeaveOneCpu) {
  mount_v2("/job");
  write({{"cg/job/cpu.max", "100000 100000\n"}, {"cg/job/cpuset.cpus.effective", "0-3,7\n"}});
  std::mt19937 random(1);
  for (int round = 0; round < 30; ++round) {
    for (const auto& [name, good] : written_) {
      std::string text = good;
      text[random() % text.size()] = "0-:, \n/"[random() % 7];
      write_file(root_ / name, text.substr(0, text.size() - random() % 3));
    }
    EXPECT_GE(limits().cpus, 1);
  }
}

TEST(Machine, ReadsThisOne) {
  const Machine machine{Environment()};
  EXPECT_GT(machine.limits().descriptors, 2);
  EXPECT_GT(machine.free_memory(), 0);
  EXPECT_LE(machine.free_memory(), machine.limits().memory);
}

TEST(Scratch, AMissingTmpdirIsPassedOver) {
  const TemporaryFolder cache;
  const std::string chosen = choose_scratch_parent(Environment({"TMPDIR=/no/such"}), cache.path());
  EXPECT_TRUE(exists(TemporaryFolder(chosen).path()));
  EXPECT_FALSE(is_in_memory("/proc"));
}

}  // namespace cubake
