#include "plan/step.h"

#include "support/text.h"

namespace cubake {

std::string_view name_of(StepKind kind) {
  constexpr std::string_view kNames[] = {"preprocess", "cudafe++", "cicc",   "ptxas",  "fatbinary",
                                         "host",       "compile",  "recipe", "verify", "whole"};
  return kNames[static_cast<size_t>(kind)];
}

Step in_work_folder(Step step, const std::string& folder) {
  for (std::string& word : step.command.argv) word = replace_all(word, step.work_folder, folder);
  step.work_folder = folder;
  return step;
}

bool runs_host_compiler(const Step& step) {
  return step.kind == StepKind::kPreprocess || step.kind == StepKind::kHostCompile ||
         step.kind == StepKind::kCompile;
}

bool is_own_work(const Step& step) {
  return step.kind == StepKind::kAddRecipe || step.kind == StepKind::kVerifyKernels;
}

bool is_heavy_tool(std::string_view tool) {
  return tool == name_of(StepKind::kDeviceCompile) || tool == name_of(StepKind::kAssemble);
}

}  // namespace cubake
