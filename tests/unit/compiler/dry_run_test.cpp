#include "compiler/nvcc/dry_run.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

// Each toolkit's dry run for sm_80, sm_90 and compute_90, with /toolkit and /w as its folders.
constexpr const char* kRecordings = "unit/compiler/dry_runs";

Plan plan_of(const std::string& text) { return read_dry_run(text, {.cwd = "/src"}, "k.cu", "/w"); }

std::string newest_recording() { return read_file(join_path(kRecordings, "13.0.txt")); }

std::set<size_t> ancestors_of(const Plan& plan, size_t index) {
  std::set<size_t> all;
  for (const size_t earlier : plan.steps[index].after) {
    all.insert(earlier);
    all.merge(ancestors_of(plan, earlier));
  }
  return all;
}

TEST(DryRun, EveryToolkitsStepsLeadToTheObjectAndItsTargetsAreIndependent) {
  const Words names = list_folder(kRecordings);
  ASSERT_FALSE(names.empty());
  for (const std::string& name : names) {
    SCOPED_TRACE(name);
    const Plan plan = plan_of(read_file(join_path(kRecordings, name)));
    EXPECT_EQ(ancestors_of(plan, plan.steps.size() - 1).size(), plan.steps.size() - 1);
    std::vector<size_t> device;
    for (size_t i = 0; i < plan.steps.size(); ++i) {
      if (plan.steps[i].kind == StepKind::kDeviceCompile) device.push_back(i);
    }
    ASSERT_EQ(device.size(), 2U);
    EXPECT_EQ(plan.steps[device[0]].command.argv[0].find('$'), std::string::npos);
    EXPECT_FALSE(ancestors_of(plan, device[1]).contains(device[0]));
  }
}

TEST(DryRun, TheHostCompileReadsFilesThatItsCommandDoesNotName) {
  EXPECT_THAT(plan_of(newest_recording()).steps.back().inputs,
              testing::UnorderedElementsAre("k.compute_90.cudafe1.cpp",
                                            "k.compute_90.cudafe1.stub.c", "k.fatbin.c"));
}

TEST(DryRun, OneUnknownLineRefusesItAll) {
  for (const char* line : {"#$ newtool /w/k.ptx\n", "surprise\n", "#$ ptxas /w/unwritten.ptx\n"}) {
    EXPECT_THROW(plan_of(line + newest_recording()), Error) << line;
  }
}

RC_GTEST_PROP(DryRun, DamageGivesARefusalOrAGraphInOrder, ()) {
  std::string text = newest_recording();
  const size_t at = *rc::gen::resize(100, rc::gen::inRange<size_t>(0, text.size()));
  text.replace(at, *rc::gen::inRange(0, 400), *rc::gen::arbitrary<std::string>());
  try {
    const Plan plan = plan_of(text);
    for (size_t i = 0; i < plan.steps.size(); ++i) {
      for (const size_t earlier : plan.steps[i].after) RC_ASSERT(earlier < i);
    }
  } catch (const Error& refusal) {
    RC_ASSERT(*refusal.what() != '\0');
  }
}

}  // namespace
}  // namespace cubake
