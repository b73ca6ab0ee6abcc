#include "shortcut/late_fatbin/late_fatbin.h"

#include <list>
#include <utility>

#include "cache/layout.h"
#include "run/watch/quoting.h"
#include "shortcut/edited_source.h"
#include "shortcut/late_fatbin/device_code.h"
#include "shortcut/late_fatbin/inline_name.h"
#include "shortcut/substitution.h"
#include "support/error.h"

namespace cubake {
namespace {

using late_fatbin::InlineName;

constexpr std::string_view kLateFatbin = "late-fatbin";

// Its inputs are cudafe++'s output, cicc's stub and fatbinary's C file.
bool is_for(const Step& step, const Settings& settings) {
  return settings.shortcuts && settings.cache && step.kind == StepKind::kHostCompile &&
         step.inputs.size() == 3 && step.inputs[1].ends_with(".stub.c") &&
         edits_of(step) != Edits::kNone && !any_starts_with(step.command.argv, {"-flto"});
}

/// Throws Error if the object cannot be completed. `result` then has the run that was in vain.
void run_without_device_code(Step step, const Settings& settings,
                             const std::function<StepResult(const Step&)>& run,
                             StepResult& result) {
  const auto path = [&](size_t input) { return join_path(step.work_folder, step.inputs[input]); };
  // Debug information and sanitizers record names and sizes that the code does not need.
  const bool records_more = any_starts_with(step.command.argv, {"-g", "-fsanitize", "-mcmodel"});
  std::string text = late_fatbin::without_device_bodies(read_file(path(0)));
  std::string stub = read_file(path(1));
  if (!records_more) stub = late_fatbin::with_steady_names(stub);
  const auto fatbin = late_fatbin::take_fatbin_out(read_file(path(2)), records_more);
  const std::optional<InlineName> name =
      records_more ? std::nullopt
                   : InlineName::find(step.source, CacheLayout(settings).libraries, text);
  if (name) {
    text = name->hide_in(text);
    stub = name->hide_in(stub);
    step.command.env = quoting_from(step.command.env, name->hide_in(step.source), step.source);
  }

  std::list<Substitution> substitutions;
  substitutions.emplace_back(path(0), std::exchange(text, {}));
  substitutions.emplace_back(path(1), stub);
  if (fatbin) substitutions.emplace_back(path(2), fatbin->source);
  result = run(step);
  if (name) result.outcome.err = name->restore_in(result.outcome.err);
  if (!result.outcome.status.ok()) return;

  const std::string object_path = join_path(step.work_folder, step.outputs.front());
  std::string object = read_file(object_path);
  if (name) object = name->restore_in(object);
  if (name && InlineName::has_pieces_in(object))
    throw Error("the compiler took the source's name apart");
  write_file(object_path, fatbin ? late_fatbin::put_fatbin_in(object, fatbin->bytes) : object);
}

}  // namespace

StepResult run_with_late_fatbin(const Step& step, const Settings& settings, StepContext& context,
                                const std::function<StepResult(const Step&)>& run) {
  if (!is_for(step, settings)) return run(step);
  StepResult result;
  try {
    run_without_device_code(step, settings, run, result);
    context.explain(kLateFatbin, "taken");
    result.shortcuts.emplace_back(kLateFatbin);
    return result;
  } catch (const Error& error) {
    context.explain(kLateFatbin, std::string("undone: ") + error.what());
    StepResult plain = run(step);
    add_usage(plain.outcome.usage, result.outcome.usage);
    plain.note = std::string("late-fatbin was undone: ") + error.what();
    return plain;
  }
}

}  // namespace cubake
