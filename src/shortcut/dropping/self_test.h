#pragma once
// Compares a tool's outputs with dropping and without, for versions that have no verdict yet.

#include "run/runner.h"
#include "shortcut/dropping/verdicts.h"
#include "support/files.h"

namespace cubake::dropping {

/// The step, with its files in `folder`. Its inputs are copied there, apart from `replaced`.
Step copy_for_test(const Step& step, const TemporaryFolder& folder, std::string_view replaced = "");

/// The self-test of one step.
class SelfTest {
 public:
  /// `input` names the step's preprocessed text. `versions` is as for `verdicts`.
  SelfTest(Step step, std::string input, std::string versions, Runner& plain, Verdicts& verdicts)
      : step_(std::move(step)),
        input_(std::move(input)),
        versions_(std::move(versions)),
        plain_(plain),
        verdicts_(verdicts) {}

  /// The step has succeeded with dropping. Gives that result once the versions have passed, here or
  /// in another step, and else the result of a plain run.
  StepResult confirm(StepResult reduced, StepContext& context) const;
  /// The step has succeeded plainly. Gives the rest of the test, which nothing has to wait for, or
  /// null if this step is not the one to test.
  FollowUp follow_up() const;

 private:
  std::string record(bool is_same, Verdict if_same, StepContext& context) const;
  void test_sample(StepResult& result, StepContext& context) const;
  StepResult run_in_full(const StepResult& reduced, const std::string& outputs,
                         StepContext& context) const;

  Step step_;
  std::string input_;
  std::string versions_;
  Runner& plain_;
  Verdicts& verdicts_;
};

}  // namespace cubake::dropping
