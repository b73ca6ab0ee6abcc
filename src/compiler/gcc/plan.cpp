#include "compiler/gcc/plan.h"

#include "support/files.h"

namespace cubake {

Plan plan_gcc(const Compile& compile, const std::string& work_folder, const std::string& seed) {
  Words argv = Words{compile.original.argv[0]} + compile.arguments;
  if (!seed.empty() && any_starts_with(argv, {"-flto"}) &&
      !any_starts_with(argv, {"-frandom-seed"})) {
    argv.push_back("-frandom-seed=" + seed);
  }
  Step step{.kind = StepKind::kCompile,
            .command = compile.original,
            .work_folder = work_folder,
            .outputs = {std::string(kStagedObject)},
            .source = compile.source};
  step.command.argv = writing_to(argv, compile, join_path(work_folder, kStagedObject));
  if (compile.depfile) {
    step.outputs.emplace_back(kStagedDepfile);
    if (compile.depfile->target.empty()) {
      step.command.argv = step.command.argv + Words{"-MQ", compile.object};
    }
  }
  Plan plan{.steps = {step}, .reference = compile.original};
  plan.reference.argv = writing_to(argv, compile, join_path(work_folder, kReferenceObject));
  return plan;
}

}  // namespace cubake
