#include "executor/debug_files.h"

#include <fmt/format.h>

#include "run/forwarding_context.h"
#include "support/files.h"

namespace cubake {
namespace {

class DebuggingContext : public ForwardingContext {
 public:
  DebuggingContext(StepContext& inner, const DebugFolder& folder)
      : ForwardingContext(inner), folder_(folder) {}

  void explain(std::string_view topic, std::string_view decision) override {
    keep_decision(folder_, topic, decision);
  }

 private:
  const DebugFolder& folder_;
};

// The build's environment may hold secrets, so a script sets only what the driver added to it.
std::string script_of(const Command& command, const Environment& inherited) {
  std::string script = "cd " + shell_join({command.cwd}) + " || exit\n";
  for (const std::string& entry : command.env.entries()) {
    const std::string name = entry.substr(0, entry.find('='));
    if (command.env.find(name) != inherited.find(name)) {
      script += "export " + shell_join({entry}) + '\n';
    }
  }
  Words argv = command.argv;
  if (!argv.empty()) argv.front() = command.program;
  return script + shell_join(argv) + '\n';
}

// The work folder is deleted when the command ends, so the script uses the copy.
Command in_kept_folder(const Step& step, const DebugFolder& parent) {
  Command command = step.command;
  if (step.work_folder.empty()) return command;
  for (std::string& word : command.argv) {
    word = replace_all(word, step.work_folder, join_path(parent.path(), kKeptWorkFolder));
  }
  return command;
}

std::string lines_of(const Words& paths) { return paths.empty() ? "" : join(paths, "\n") + '\n'; }

}  // namespace

void keep_command(const DebugFolder& folder, const Command& command) {
  if (folder.is_on()) folder.append("command.sh", script_of(command, command.env));
}

void keep_outcome(const DebugFolder& folder, const Outcome& outcome, std::string_view how) {
  if (!folder.is_on()) return;
  folder.append("messages", outcome.out + outcome.err);
  const ExitStatus& status = outcome.status;
  folder.append("result", status.signal != 0 ? fmt::format("{}; signal {}\n", how, status.signal)
                                             : fmt::format("{}; status {}\n", how, status.code));
}

void keep_decision(const DebugFolder& folder, std::string_view topic, std::string_view decision) {
  if (!folder.is_on() || decision.empty()) return;
  if (topic == kKeyTopic) return folder.append("key", decision);
  if (topic == kFirstFailureTopic) return folder.append("first-failure", decision);
  folder.append("decisions", fmt::format("{}: {}\n", topic, printable(decision)));
}

StepResult run_with_debugging(const DebugFolder& parent, size_t number, const Step& step,
                              const Environment& env, StepContext& context,
                              const std::function<StepResult(StepContext&)>& run) {
  if (!parent.is_on()) return run(context);
  const DebugFolder folder = parent.make_child(fmt::format(
      "{:02}-{}{}{}", number, name_of(step.kind), step.target.empty() ? "" : "-", step.target));
  folder.append("command.sh", script_of(in_kept_folder(step, parent), env));
  DebuggingContext debugging(context, folder);
  try {
    StepResult result = run(debugging);
    keep_outcome(folder, result.outcome,
                 context.stopped()                  ? "stopped"
                 : result.origin == Origin::kCached ? "from the cache"
                 : result.node.empty()              ? "ran"
                                                    : "ran on " + result.node);
    if (result.accesses) folder.append("files-read", lines_of(result.accesses->read));
    return result;
  } catch (const std::exception& error) {
    folder.append("result", fmt::format("could not be run: {}\n", error.what()));
    throw;
  }
}

}  // namespace cubake
