#include "run/runner.h"
#include "support/process.h"

namespace cubake {
namespace {

class LocalRunner : public Runner {
 public:
  StepResult run(const Step& step, StepContext& context) override {
    if (context.is_debugging()) context.explain("ran", shell_join(step.command.argv));
    const RunOptions options{[&](pid_t group) { context.set_process_group(group); }};
    Outcome outcome = run_captured(step.command, options);
    // A tool that was asked to end may exit with any status.
    if (context.stopped()) outcome.status = stopped_result().outcome.status;
    return {std::move(outcome)};
  }
};

}  // namespace

std::unique_ptr<Runner> make_local_runner() { return std::make_unique<LocalRunner>(); }

}  // namespace cubake
