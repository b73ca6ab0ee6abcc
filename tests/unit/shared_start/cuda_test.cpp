#include <csignal>

#include "unit/shared_start/builds.h"

namespace cubake {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr std::string_view kSlimRuntime = R"(#pragma once
#include <builtin_types.h>
#include <device_launch_parameters.h>
namespace std { typedef decltype(sizeof 0) size_t; }
extern "C" {
void exit(int) throw();
cudaError_t cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t);
unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, struct CUstream_st* = 0);
cudaError_t __cudaGetKernel(cudaKernel_t*, const void*);
cudaError_t __cudaLaunchKernel_helper(cudaKernel_t, dim3, dim3, void**, size_t, cudaStream_t);
}
)";

class SharedCuda : public SharedBuild {
 protected:
  SharedCuda() {
    compiler_ = "nvcc";
    extension_ = ".cu";
    // Most of a small compile goes to the runtime's headers, so these stand in for them.
    write("inc/cuda_runtime.h", kSlimRuntime);
    write("inc/crt/host_runtime.h",
          "#pragma GCC system_header\n#define __COMMON_FUNCTIONS_H__\n#include_next "
          "<crt/host_runtime.h>\n");
  }

  void SetUp() override {
    const Environment env = Environment::current();
    if (find_program("nvcc", env.get("PATH"), "/")) return;
    if (env.find("CI")) FAIL() << "nvcc is not available";
    GTEST_SKIP() << "nvcc is not available";
  }

  void expect_shared(const Plan& plan) {
    Built built = build_and_compare(plan);
    EXPECT_THAT(built.shortcuts[StepKind::kFrontEnd], ElementsAre("shared-parse")) << built.notes;
    EXPECT_THAT(built.shortcuts[StepKind::kHostCompile], ElementsAre("precompiled-header"))
        << built.notes;
  }

  /// Runs the plan as far as cudafe++.
  StepResult run_front_end(const Plan& plan) {
    for (const Step& step : plan.steps) {
      StepResult result =
          (step.kind == StepKind::kFrontEnd ? *shared_ : *plain_).run(step, context_);
      if (step.kind == StepKind::kFrontEnd) return result;
    }
    return {};
  }

  const std::string heavy_ = "#include <heavy.h>\n";
};

TEST_F(SharedCuda, SharesBetweenCurrentFolders) {
  const auto plans =
      announce_apart(heavy_ + "__global__ void @(int* p) { *p = 1; }\n", {"-lineinfo"});
  expect_shared(plans[0]);
  expect_shared(plans[1]);
}

class WithFlags : public SharedCuda, public testing::WithParamInterface<Words> {};
INSTANTIATE_TEST_SUITE_P(Cuda, WithFlags,
                         testing::Values(Words{"-O2", "-lineinfo", "-Xcompiler=-Wall"},
                                         Words{"-rdc=true", "-g"}));

TEST_P(WithFlags, AHostileHeaderGivesThePlainObjectAndWarnings) {
  for (const char* stand_in : {"inc/cuda_runtime.h", "inc/crt"}) remove_tree(sources_ / stand_in);
  write("shared.cuh", R"(#pragma once
int enrol(const char*, int);
namespace lib { inline namespace v1 { namespace {
struct Pair { int a, b; };
__device__ int hidden;
__global__ void clear(Pair pair) { hidden = pair.a; }
int enrolled = enrol(__FILE__, __COUNTER__);
} } }
static __device__ int total;
static __constant__ int table[2] = {SCALE, __COUNTER__};
template <class T> __global__ void add(T value) { total += value * table[1]; }
)");
  const auto plans = announce_all("#define SCALE 8\n" + heavy_ + "#include \"shared.cuh\"\n", R"(
namespace { __global__ void own(lib::Pair pair) { int idle; total = pair.b + __COUNTER__; } }
bool launch@(int a, unsigned b) {
  own<<<1, 1>>>({@, 2});
  lib::clear<<<1, 1>>>({});
  add<<<1, 1>>>(enrol(__FILE__, lib::enrolled));
  return a < b;
}
)",
                                  GetParam());
  expect_shared(plans[0]);
  expect_shared(plans[2]);
}

TEST_F(SharedCuda, FilesWithNoExternalNameShareThroughHeadersOfTheirOwn) {
  std::vector<Plan> plans;
  for (const std::string name : {"a", "second", "the_third"}) {
    write(name + ".h", "#pragma once\n" + heavy_ + "static __device__ int " + name + ";\n");
    plans.push_back(announce(name + ".cu",
                             "#include \"" + name + ".h\"\nnamespace { __global__ void k() { " +
                                 name + " = MODULE; } }\nstatic int n = (k<<<1, 1>>>(), 0);\n",
                             {"-DMODULE=" + std::to_string(name.size())}));
  }
  expect_shared(plans[0]);
  expect_shared(plans[1]);
}

TEST_F(SharedCuda, AnAliasThatOnlyOneFilesLaterHeaderNeedsDoesNotEndSharing) {
  write("inc/sizes.h", "namespace lib {\nusing std::size_t;\nsize_t one() { return 1; }\n}\n");
  const auto plans = announce_all(heavy_, "int f() { return @; }\n");
  const Plan aliased = announce("aliased.cu", heavy_ + "#include <sizes.h>\n");
  expect_shared(plans[0]);
  expect_shared(aliased);
}

TEST_F(SharedCuda, ThePrecompiledHeaderEndsBeforeAnUnnamedNamespaceOrAPriority) {
  for (const std::string text :
       {"namespace { inline int size() { return sizeof __PRETTY_FUNCTION__; } }\n",
        "__attribute__((constructor(101))) static int size() { return 1; }\n"}) {
    write("inc/odd.h", "#pragma once\n" + text);
    const auto plans = announce_all(heavy_ + "#include <odd.h>\n", "int f() { return size(); }\n");
    expect_shared(plans[0]);
    for (const Plan& plan : plans) shared_->forget(plan.steps[0].work_folder);
  }
}

TEST_F(SharedCuda, AKnownConstantsNamespaceIsSharedUnlessATemplateMayNameIt) {
  write("inc/constant.h", "#pragma once\nnamespace lib { namespace { int ignore = 1; } }\n");
  const std::string preamble = "#include <constant.h>\n" + heavy_;
  const auto plans = announce_all(preamble, "void f() { lib::ignore = 2; }\n", {}, 2);
  const Plan naming =
      announce("naming.cu", preamble +
                                "template <int&> int size() { return sizeof "
                                "__PRETTY_FUNCTION__; }\nint n = size<lib::ignore>();\n");
  EXPECT_THAT(build_and_compare(naming).notes, HasSubstr("unnamed namespace"));
  expect_shared(plans[0]);
}

TEST_F(SharedCuda, AnExternalDefinitionInTheHeadersGivesThePlainObject) {
  write("inc/defines.h", "#pragma once\nint first() { return 1; }\n");
  const auto plans =
      announce_all(heavy_ + "#include <defines.h>\n",
                   "namespace { __global__ void k() {} }\nvoid f() { k<<<1, 1>>>(); }\n", {}, 2);
  for (const Plan& plan : plans) build_and_compare(plan);
}

TEST_F(SharedCuda, ASnapshotEndsWhenReleasedAndItsDeathIsSurvived) {
  const auto plans = announce_all(heavy_, "int n;\n", {}, 4);
  EXPECT_THAT(run_front_end(plans[0]).shortcuts, SizeIs(1));
  const std::vector<pid_t> groups = shared_->resident_groups();
  ASSERT_THAT(groups, SizeIs(1));
  EXPECT_TRUE(shared_->release_memory());
  EXPECT_NE(::kill(-groups[0], 0), 0);

  EXPECT_THAT(run_front_end(plans[1]).shortcuts, SizeIs(1));
  ::kill(-shared_->resident_groups().at(0), SIGKILL);
  const StepResult result = run_front_end(plans[2]);
  EXPECT_TRUE(result.outcome.status.ok());
  EXPECT_THAT(result.shortcuts, IsEmpty());
}

TEST_F(SharedCuda, AFrontEndThatBehavesOtherwiseFailsTheSelfTest) {
  auto plans = announce_all(heavy_, "int n;\n", {}, 2);
  const std::string wrapper = scratch_ / "cudafe++";
  for (Plan& plan : plans) {
    for (Step& step : plan.steps) {
      if (step.kind != StepKind::kFrontEnd) continue;
      // It prints the names that it is given before it reads anything.
      write_file_atomically(
          wrapper, "#!/bin/sh\necho \"$#$*\" | cksum\nexec " + step.command.program + " \"$@\"\n",
          0755);
      step.command.program = wrapper;
    }
    shared_->expect(plan);
  }
  const StepResult result = run_front_end(plans[0]);
  EXPECT_TRUE(result.outcome.status.ok());
  EXPECT_THAT(result.note, HasSubstr("self-test"));
}

}  // namespace
}  // namespace cubake
