#include "compiler/nvcc/plan.h"

#include "compiler/known_tools.h"
#include "compiler/nvcc/dry_run.h"
#include "compiler/nvcc/options.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace cubake {
namespace {

Plan dry_run(const Compile& compile, const Words& arguments, const std::string& work_folder) {
  const Command driver =
      nvcc_with(compile, writing_to(arguments, compile, join_path(work_folder, kStagedObject)) +
                             Words{"--dryrun", "--keep", "--keep-dir", work_folder});
  const Outcome outcome = run_captured(driver, {.timeout = kDryRunTimeout});
  if (!outcome.status.ok() || !outcome.out.empty()) throw Error("nvcc's dry run failed");
  Plan plan = read_dry_run(outcome.err, driver, compile.source, work_folder);
  for (Step& step : plan.steps) {
    Command& command = step.command;
    const auto program = find_program(command.argv[0], command.env.get("PATH"), command.cwd);
    if (!program) throw Error("nvcc's " + command.argv[0] + " was not found");
    command.program = *program;
    plan.runs_wrapper |= !is_known_tool(*program) && !is_ccache(*program);
  }
  Words plain = writing_to(arguments, compile, join_path(work_folder, kReferenceObject));
  // Device debug information names the PTX file, so the reference needs the same name for it.
  if (any_starts_with(arguments, {"-G", "--device-debug"})) {
    plain = plain + Words{"--keep", "--keep-dir", work_folder};
  }
  plan.reference = nvcc_with(compile, plain);
  return plan;
}

// An older nvcc refuses the option, or forwards it to a host compiler that does.
bool understood_seed(const Plan& plan) {
  return std::none_of(plan.steps.begin(), plan.steps.end(), [](const Step& step) {
    return any_starts_with(step.command.argv, {"--frandom-seed="});
  });
}

}  // namespace

Plan plan_nvcc(const Compile& compile, const std::string& work_folder, const std::string& seed) {
  if (!seed.empty() && !any_starts_with(compile.arguments, {"--frandom-seed", "-frandom-seed"})) {
    try {
      Plan plan =
          dry_run(compile, compile.arguments + Words{"--frandom-seed=" + seed}, work_folder);
      if (understood_seed(plan)) return plan;
    } catch (const Error& error) {
      if (error.code() != 0) throw;  // The machine caused this, not the option.
    }
  }
  return dry_run(compile, compile.arguments, work_folder);
}

}  // namespace cubake
