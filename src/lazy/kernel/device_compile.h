#pragma once
// Runs a recipe's steps for one image, in a folder of its own.

#include "lazy/recipe/recipe.h"
#include "run/runner.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake::lazy {

/// A tool failed or was stopped.
struct StepFailure : Error {
  explicit StepFailure(StepResult its_result);
  StepResult result;
};

class DeviceCompile {
 public:
  /// What it is given has to outlive it. Its calls throw StepFailure, or Error for other trouble.
  DeviceCompile(const Recipe& recipe, size_t image, const Chunks& chunks, ToolkitPaths toolkit,
                const std::string& scratch, Runner& runner, StepContext& context);

  /// Makes the image of the whole file, as the plain build does.
  void compile_whole_file();
  /// Makes an image that has only this kernel. If the kernel has to come from the whole file
  /// instead, returns the reason.
  std::optional<std::string> compile_alone(const Kernel& kernel);

  /// These give the image that was made last. PTX is assembled for `cubin`.
  std::string fatbin();
  std::string cubin();

  /// The usage and the shortcuts of all steps so far.
  const StepResult& total() const { return total_; }

 private:
  std::string text_of(const std::string& file) const;
  void run_cicc(const std::string& text);
  void run(Step step, ToolkitPart tool);

  const Recipe& recipe_;
  const ImageRecipe& image_;
  const Chunks& chunks_;
  const ToolkitPaths toolkit_;
  const TemporaryFolder folder_;
  Runner& runner_;
  StepContext& context_;
  std::string source_name_;  ///< Of the preprocessed text, among cicc's inputs.
  StepResult total_;
};

}  // namespace cubake::lazy
