#include "executor/debug_files.h"

#include <fmt/format.h>

#include "support/files.h"

namespace cubake {
namespace {

std::string describe(const ExitStatus& status) {
  return status.signal != 0 ? fmt::format("signal {}", status.signal)
                            : fmt::format("status {}", status.code);
}

/// Writes what the runners explain into the step's folder, and passes every other call on.
class DebuggingContext : public StepContext {
 public:
  DebuggingContext(StepContext& inner, const DebugFolder& folder, const std::string& work_folder)
      : inner_(inner), folder_(folder), work_folder_(work_folder) {}

  void set_process_group(pid_t group) override { inner_.set_process_group(group); }
  bool stopped() const override { return inner_.stopped(); }
  void wait_without_slot(const std::function<bool()>& ready) override {
    inner_.wait_without_slot(ready);
  }
  void wait_unless_idle(const std::function<bool()>& ready, Seconds patience) override {
    inner_.wait_unless_idle(ready, patience);
  }
  void note_work_done() override { inner_.note_work_done(); }
  void try_remotely(const RemoteRun& run) override { inner_.try_remotely(run); }

  bool is_debugging() const override { return true; }
  // The work folder has another name in every run, which would clutter a diff.
  void explain(std::string_view topic, std::string_view decision) override {
    keep_decision(folder_, topic,
                  work_folder_.empty() ? std::string(decision)
                                       : replace_all(decision, work_folder_, "$work"));
  }
  void explain_key(std::string_view parts) override { folder_.append("key", parts); }
  void keep_failure(std::string_view topic, const Outcome& outcome) override {
    if (!stopped()) keep_first_failure(folder_, topic, outcome);
  }

 private:
  StepContext& inner_;
  const DebugFolder& folder_;
  const std::string& work_folder_;
};

// The work folder is deleted when the command ends, so a script uses the copy, as `$work`.
std::string script_word(std::string_view word, const std::string& work_folder) {
  if (work_folder.empty() || !contains(word, work_folder)) return shell_join({std::string(word)});
  const size_t at = word.find(work_folder);
  const auto quote = [&](std::string_view part) {
    return part.empty() ? "" : script_word(part, work_folder);
  };
  return quote(word.substr(0, at)) + "\"$work\"" + quote(word.substr(at + work_folder.size()));
}

// The build's environment may hold secrets, so a script sets only what the driver added to it.
void write_script(const DebugFolder& folder, const Command& command, const Environment& inherited,
                  const std::string& work_folder) {
  std::string script = "#!/bin/sh\n";
  if (!work_folder.empty()) {
    script +=
        fmt::format("work=$(cd \"$(dirname \"$0\")/../{}\" && pwd) || exit\n", kKeptWorkFolder);
  }
  script += "cd " + shell_join({command.cwd}) + " || exit\n";
  for (const std::string& entry : command.env.entries()) {
    const std::string name = entry.substr(0, entry.find('='));
    if (command.env.find(name) != inherited.find(name)) {
      script += "export " + script_word(entry, work_folder) + '\n';
    }
  }
  script += script_word(command.program, work_folder);
  for (size_t i = 1; i < command.argv.size(); ++i) {
    script += ' ' + script_word(command.argv[i], work_folder);
  }
  folder.append("command.sh", script + '\n', 0700);
}

}  // namespace

void keep_command(const DebugFolder& folder, const Command& command) {
  if (folder.is_on()) write_script(folder, command, command.env, "");
}

void keep_outcome(const DebugFolder& folder, const Outcome& outcome, std::string_view how) {
  if (!folder.is_on()) return;
  folder.append("messages", outcome.out + outcome.err);
  folder.append("result", fmt::format("{}; {}\n", how, describe(outcome.status)));
}

void keep_decision(const DebugFolder& folder, std::string_view topic, std::string_view decision) {
  if (!folder.is_on() || decision.empty()) return;
  folder.append("decisions", fmt::format("{}: {}\n", topic, printable(decision)));
}

void keep_first_failure(const DebugFolder& folder, std::string_view topic, const Outcome& outcome) {
  if (!folder.is_on()) return;
  folder.append("first-failure", fmt::format("== {}: {}\n{}{}", topic, describe(outcome.status),
                                             outcome.out, outcome.err));
}

StepResult run_with_debugging(const DebugFolder& parent, size_t number, const Step& step,
                              const Environment& env, StepContext& context,
                              const std::function<StepResult(StepContext&)>& run) {
  if (!parent.is_on()) return run(context);
  const DebugFolder folder = parent.make_child(fmt::format(
      "{:02}-{}{}{}", number, name_of(step.kind), step.target.empty() ? "" : "-", step.target));
  write_script(folder, step.command, env, step.work_folder);
  DebuggingContext debugging(context, folder, step.work_folder);
  try {
    StepResult result = run(debugging);
    keep_outcome(folder, result.outcome,
                 context.stopped()                  ? "stopped"
                 : result.origin == Origin::kCached ? "from the cache"
                 : result.node.empty()              ? "ran"
                                                    : "ran on " + result.node);

    return result;
  } catch (const std::exception& error) {
    folder.append("result", fmt::format("could not be run: {}\n", error.what()));
    throw;
  }
}

}  // namespace cubake
