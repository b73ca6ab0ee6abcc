#pragma once
// What `--debug` writes about a command and its steps. A file that would be empty is left out.
//
//   DIR/1/a.cu/                one command of the first build
//     command.sh               runs it again
//     messages, result         what it printed, and how it ended
//     key, inputs              the parts of its cache key, and a digest of each file that it read
//     decisions                what the cache and the shortcuts decided, and why
//     first-failure            a run that was thrown away
//     work/                    a copy of the work folder
//     05-cicc-compute_80/      one step, with the same files except `inputs` and `work`
//     again/                   the same once more, if the command was planned again

#include <functional>

#include "executor/debug_folder.h"
#include "run/runner.h"

namespace cubake {

/// The name of the work folder's copy in a command's debug folder.
constexpr std::string_view kKeptWorkFolder = "work";

/// Writes `command.sh`, which runs the command again.
void keep_command(const DebugFolder& folder, const Command& command);
/// Writes what a command or a step printed to `messages`, and how it ended to `result`.
void keep_outcome(const DebugFolder& folder, const Outcome& outcome, std::string_view how);
/// Adds a line to `decisions`.
void keep_decision(const DebugFolder& folder, std::string_view topic, std::string_view decision);
/// Adds the status and messages of a run that was thrown away to `first-failure`.
void keep_first_failure(const DebugFolder& folder, std::string_view topic, const Outcome& outcome);

/// Calls `run`, and keeps all about the step in a new folder inside `parent`. `number` counts from
/// 1, and `env` is the environment of the step's command.
StepResult run_with_debugging(const DebugFolder& parent, size_t number, const Step& step,
                              const Environment& env, StepContext& context,
                              const std::function<StepResult(StepContext&)>& run);

}  // namespace cubake
