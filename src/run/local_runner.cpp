#include "run/runner.h"
#include "support/process.h"

namespace cubake {
namespace {

class LocalRunner : public Runner {
 public:
  StepResult run(const Step& step, StepContext& context) override {
    if (context.is_debugging()) context.explain("ran", shell_join(step.command.argv));
    const RunOptions options{[&](pid_t group) { context.set_process_group(group); }};
    Command command = step.command;
    // A cicc that is stopped leaves a temporary file. There it goes with the folder.
    if (step.kind == StepKind::kDeviceCompile && !step.work_folder.empty())
      command.env = command.env.with("TMPDIR", step.work_folder);
    Outcome outcome = run_captured(command, options);
    // A tool that was asked to end may exit with any status.
    if (context.stopped()) outcome.status = stopped_result().outcome.status;
    return {std::move(outcome)};
  }
};

}  // namespace

std::unique_ptr<Runner> make_local_runner() { return std::make_unique<LocalRunner>(); }

}  // namespace cubake
