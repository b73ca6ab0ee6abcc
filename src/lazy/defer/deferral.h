#pragma once
// One compile whose kernels are deferred. Its plan builds only the host side, from text in which
// the kernels are empty, and then adds the recipe to the object.

#include <functional>
#include <mutex>

#include "compiler/compiler.h"
#include "lazy/recipe/recipe.h"
#include "run/runner.h"

namespace cubake::lazy {

class Deferral {
 public:
  /// Changes `plan`. Throws Error, with the reason, if its kernels have to be compiled now.
  Deferral(const Compile& compile, Plan& plan, bool verifies);

  struct Runners {
    std::function<StepResult(const Step&)> planned;  ///< For the steps that nvcc planned.
    Runner& plain;
    Runner& with_shortcuts;
  };
  /// Thread-safe.
  StepResult run(const Step& step, const Runners& runners, StepContext& context);

  /// Why a step found that the kernels have to be compiled now; empty if none did.
  std::string obstacle() const;
  /// `--verify` has found a kernel that differs, so a failure is final.
  bool has_found_difference() const;

 private:
  void prepare_text(const Step& preprocess);
  StepResult add_recipe(const Step& step, Runner& plain, StepContext& context);
  StepResult verify(const Step& step, const Runners& runners, StepContext& context);

  const std::string folder_;
  Recipe recipe_;
  ToolkitPaths toolkit_;
  std::string toolkit_version_;
  Accesses toolkit_accesses_;
  std::string stub_input_;  ///< The text from which cicc writes the stubs.

  mutable std::mutex mutex_;  ///< For the two below.
  std::string obstacle_;
  bool has_found_difference_ = false;
};

}  // namespace cubake::lazy
