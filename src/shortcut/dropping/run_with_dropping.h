#pragma once
// One run of cicc or cudafe++ on less than its full input.

#include <optional>
#include <string>

#include "run/runner.h"
#include "shortcut/dropping/liveness.h"

namespace cubake::dropping {

constexpr std::string_view kName = "dropping";

/// The name of the preprocessed text that `step` reads, if that may be reduced.
std::optional<std::string> droppable_input(const Step& step);

/// Nothing if the input has none of torch's headers. Otherwise the result has a shortcut if it
/// stands for the plain step's, and else a note that says why it does not.
std::optional<StepResult> run_with_dropping(const Step& step, const std::string& input,
                                            Runner& inner, StepContext& context);

/// Dropping can take away the only use of a declaration that stays.
bool warns_of_unused_in(std::string_view diagnostics, std::string_view folder);

/// What cudafe++ wrote, without torch's lines, whose bodies are spelled as cudafe++ or as torch
/// spells them.
std::string comparable_host_text(std::string_view text, std::string_view torch_folder);

/// The step's outputs without the details that dropping may change, for the self-test to compare.
/// Empty if they hold too little to prove anything.
std::string comparable_outputs(const Step& step, const std::string& input);

/// Calls `run`, and calls it again with all template bodies if it calls a function unused, since
/// one of those may use it. Where warnings are errors, it has them from the start.
StepResult run_with_enough_bodies(const Step& step, const StepContext& context,
                                  const std::function<StepResult(TemplateBodies)>& run);

}  // namespace cubake::dropping
