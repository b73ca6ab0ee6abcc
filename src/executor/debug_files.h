#pragma once
// What `--debug` writes about a command and its steps.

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
/// Adds a line to `decisions`. The cache key and a first failure get files of their own.
void keep_decision(const DebugFolder& folder, std::string_view topic, std::string_view decision);

/// Calls `run`, and keeps all about the step in a new folder inside `parent`. `number` counts from
/// 1, and `env` is the environment of the step's command.
StepResult run_with_debugging(const DebugFolder& parent, size_t number, const Step& step,
                              const Environment& env, StepContext& context,
                              const std::function<StepResult(StepContext&)>& run);

}  // namespace cubake
