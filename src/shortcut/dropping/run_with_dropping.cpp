#include "shortcut/dropping/run_with_dropping.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "compiler/nvcc/nvcc.h"
#include "shortcut/dropping/drop_unused.h"
#include "shortcut/dropping/host_bodies.h"
#include "shortcut/dropping/place.h"
#include "shortcut/dropping/sources.h"
#include "shortcut/own_errors.h"
#include "shortcut/substitution.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake::dropping {
namespace {

std::string main_output(const Step& step) {
  return join_path(step.work_folder, step.outputs.front());
}

/// cicc numbers some constants and temporaries, as in `_Z1fv$19` and `__T7`, after all that it has
/// parsed. Strings, as in `$str$1`, it numbers among those that it emits.
bool has_numbered_name(std::string_view ptx) {
  for (const std::string_view before : {"$", "__T"}) {
    for (size_t at = ptx.find(before); at != std::string_view::npos;
         at = ptx.find(before, at + 1)) {
      const size_t next = at + before.size();
      if (next == ptx.size() || std::isdigit(static_cast<unsigned char>(ptx[next])) == 0) continue;
      if (!ptx.substr(0, at).ends_with("$str")) return true;
    }
  }
  return false;
}

/// Under a name of its own, the text is not taken for one that starts like other files'.
void run_cicc(Step step, const std::string& input, std::string text, Runner& inner,
              StepContext& context, StepResult& result) {
  const std::string name = "reduced-" + input;
  const std::string path = join_path(step.work_folder, name);
  Words& argv = step.command.argv;
  std::replace(argv.begin(), argv.end(), join_path(step.work_folder, input), path);
  std::replace(step.inputs.begin(), step.inputs.end(), input, name);
  result = run_with_enough_bodies(step, context, [&](TemplateBodies bodies) {
    if (text.empty()) text = read_file(join_path(step.work_folder, input));
    write_file(path, drop_unused(std::exchange(text, {}), bodies));
    return inner.run(step, context);
  });
  if (!context.is_debugging()) remove_tree(path);
  if (!result.outcome.status.ok()) return;
  const std::string ptx = read_file(main_output(step));
  if (contains(ptx, kStubMark)) throw Error("device code calls what looked like host code");
  if (has_numbered_name(ptx)) throw Error("a name in the PTX depends on what was dropped");
}

/// Under the planned name, the text can still share the parse of its start with other files.
void run_front_end(const Step& step, const std::string& input, std::string text, Runner& inner,
                   StepContext& context, StepResult& result) {
  HostBodies bodies;
  const Substitution stubbed(join_path(step.work_folder, input),
                             bodies.take_out(std::exchange(text, {})));
  result = inner.run(step, context);
  if (!result.outcome.status.ok()) return;
  write_file(main_output(step), bodies.put_back(read_file(main_output(step))));
}

/// Both tools number their own names, as in `__T554`, after all that they have parsed.
void append_unnumbered(std::string& result, std::string_view line) {
  for (const char c : line) {
    if (!result.ends_with("__T") || std::isdigit(static_cast<unsigned char>(c)) == 0) result += c;
  }
  result += '\n';
}

/// Types are named in the order in which they were first needed, which no code depends on.
std::string comparable_stub(std::string_view stub) {
  std::string code;
  Words types;
  for (const std::string_view line : split_fields(stub, "\n")) {
    if (line.starts_with("# ")) continue;
    const bool is_type =
        starts_with_any(line, {"typedef ", "struct ", "class ", "union ", "enum "});
    append_unnumbered(is_type ? types.emplace_back() : code, line);
  }
  std::sort(types.begin(), types.end());
  return join(types, "") + code;
}

}  // namespace

StepResult run_with_enough_bodies(const Step& step, const StepContext& context,
                                  const std::function<StepResult(TemplateBodies)>& run) {
  if (any_starts_with(step.command.argv, {"--promote_warnings", "--diag_error"}))
    return run(TemplateBodies::kAlways);
  StepResult first = run(TemplateBodies::kForCallbacks);
  const auto is_about_function = [](std::string_view line) {
    return contains(line, "function ") && contains(line, "was declared but never referenced");
  };
  if (context.stopped() || std::ranges::none_of(split(first.outcome.err, '\n'), is_about_function))
    return first;
  StepResult second = run(TemplateBodies::kAlways);
  add_usage(second.outcome.usage, first.outcome.usage);
  return second;
}

bool warns_of_unused_in(std::string_view diagnostics, std::string_view folder) {
  const auto lines = split(diagnostics, '\n');
  return std::any_of(lines.begin(), lines.end(), [&](std::string_view line) {
    return line.starts_with(folder) && (contains(line, "#177-D") || contains(line, "#550-D"));
  });
}

std::string comparable_host_text(std::string_view text, std::string_view torch_folder) {
  std::string comparable;
  Place place(text);
  for (const std::string_view line : split_fields(text, "\n")) {
    place.move_to(static_cast<size_t>(line.data() - text.data()));
    if (!line.starts_with("# ") && !trim(line).empty() && !contains(place.file(), torch_folder)) {
      append_unnumbered(comparable, line);
    }
  }
  return comparable;
}

std::optional<std::string> droppable_input(const Step& step) {
  if (step.outputs.empty()) return std::nullopt;
  if (step.kind == StepKind::kDeviceCompile) {
    // Debug information lists the members of classes, and link-time IR the types.
    const auto needs_all = [](const std::string& word) { return is_one_of(word, {"-g", "-olto"}); };
    const Words& argv = step.command.argv;
    if (!step.outputs.front().ends_with(".ptx") ||
        std::any_of(argv.begin(), argv.end(), needs_all)) {
      return std::nullopt;
    }
  } else if (step.kind != StepKind::kFrontEnd) {
    return std::nullopt;
  }
  const auto input = std::find_if(step.inputs.begin(), step.inputs.end(),
                                  [](const std::string& name) { return name.ends_with(".ii"); });
  return input == step.inputs.end() ? std::nullopt : std::optional(*input);
}

std::optional<StepResult> run_with_dropping(const Step& step, const std::string& input,
                                            Runner& inner, StepContext& context) {
  StepResult result;
  try {
    std::string text = read_file(join_path(step.work_folder, input));
    const std::string torch_folder(torch_folder_in(text));
    if (torch_folder.empty()) {
      context.explain(kName, "not taken: it includes none of torch's headers");
      return std::nullopt;
    }
    if (step.kind == StepKind::kFrontEnd) {
      run_front_end(step, input, std::move(text), inner, context, result);
    } else {
      run_cicc(step, input, std::move(text), inner, context, result);
    }
    if (context.stopped()) return result;
    // cudafe++ has had every declaration, so it can be wrong only about torch's own bodies. A note
    // that quotes one of those would show its stub.
    result.failure_is_certain = step.kind == StepKind::kFrontEnd &&
                                fails_outside(torch_folder, result.outcome) &&
                                !contains(result.outcome.err, torch_folder);
    if (!result.outcome.status.ok() && !result.failure_is_certain) throw Error("the step failed");
    if (warns_of_unused_in(result.outcome.err, torch_folder)) throw Error("it caused a warning");
    result.shortcuts.emplace_back(kName);
  } catch (const Error& error) {
    result.shortcuts.clear();
    result.failure_is_certain = false;
    result.note = std::string("dropping was undone: ") + error.what();
    context.explain(kName, std::string("undone: ") + error.what());
    context.keep_failure(kName, result.outcome);
  }
  return result;
}

std::string comparable_outputs(const Step& step, const std::string& input) {
  const std::string main = try_read_file(main_output(step)).value_or("");
  const bool is_ptx = step.kind == StepKind::kDeviceCompile;
  if (is_ptx && !contains(main, ".entry ")) return "";
  const std::string text = read_file(join_path(step.work_folder, input));
  const std::string_view torch_folder = torch_folder_in(text);
  if (torch_folder.empty()) return "";
  std::string comparable = is_ptx ? main : comparable_host_text(main, torch_folder);
  for (const std::string& name : step.outputs) {
    if (!name.ends_with(".stub.c") && !name.ends_with(".module_id")) continue;
    comparable += comparable_stub(try_read_file(join_path(step.work_folder, name)).value_or(""));
  }
  // A file with no external definition gets other private names in each run of cudafe++.
  const std::string random_name = nvcc_compiler().random_name({step});
  return random_name.empty() ? comparable : replace_all(comparable, random_name, "");
}

}  // namespace cubake::dropping
