#include "shortcut/late_fatbin/late_fatbin.h"

#include <list>
#include <utility>

#include "cache/layout.h"
#include "run/watch/quoting.h"
#include "shortcut/late_fatbin/device_code.h"
#include "shortcut/late_fatbin/inline_name.h"
#include "shortcut/substitution.h"
#include "support/error.h"

namespace cubake {
namespace {

using late_fatbin::InlineName;

constexpr std::string_view kLateFatbin = "late-fatbin";

constexpr std::string_view kEarlyHost = "early-host";
// fatbinary may be writing its own file at the same time.
constexpr std::string_view kPlaceholderFile = "cubake-placeholder.fatbin.c";

/// Throws Error if the object cannot be completed. `result` then has the run that was in vain.
void run_without_device_code(Step step, const Settings& settings, const EarlyHost& early,
                             StepContext& context,
                             const std::function<StepResult(const Step&)>& run,
                             StepResult& result) {
  const auto path = [&](size_t input) { return join_path(step.work_folder, step.inputs[input]); };
  const std::string fatbin_path = path(2);
  const bool records_more = records_sizes(step);
  const bool is_early = early.lacks_fatbin();
  std::string text = late_fatbin::without_device_bodies(read_file(path(0)));
  std::string stub = read_file(path(1));
  if (!records_more) stub = late_fatbin::with_steady_names(stub);
  auto fatbin = late_fatbin::take_fatbin_out(
      is_early ? early.source_without_images() : read_file(fatbin_path), records_more);
  const std::string include = "#include \"" + step.inputs[2] + "\"\n";
  if (is_early && (!fatbin || !contains(stub, include))) throw Error("its form is not a known one");
  if (fatbin && !records_more && contains(stub, include)) {
    stub = replace_all(stub, include, replace_all(include, step.inputs[2], kPlaceholderFile));
    step.inputs[2] = kPlaceholderFile;
    write_file(path(2), "");
  }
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
  if (is_early) {
    if (early.lacks_fatbin() && result.origin == Origin::kRan) context.note_work_done();
    early.await_fatbin(context);
    if (context.stopped()) throw Error("it was stopped");
    const auto real = late_fatbin::take_fatbin_out(read_file(fatbin_path), false);
    if (!real || real->source != fatbin->source) throw Error("fatbinary wrote another text");
    fatbin = real;
    context.explain(kEarlyHost, "taken");
    result.shortcuts.emplace_back(kEarlyHost);
  }

  const std::string object_path = join_path(step.work_folder, step.outputs.front());
  std::string object = read_file(object_path);
  if (name) object = name->restore_in(object);
  if (name && InlineName::has_pieces_in(object))
    throw Error("the compiler took the source's name apart");
  write_file(object_path, fatbin ? late_fatbin::put_fatbin_in(object, fatbin->bytes) : object);
}

}  // namespace

// Its inputs are cudafe++'s output, cicc's stub and fatbinary's C file.
bool takes_fatbin_late(const Step& step) {
  return step.kind == StepKind::kHostCompile && step.inputs.size() == 3 &&
         step.inputs[1].ends_with(".stub.c") && !any_starts_with(step.command.argv, {"-flto"});
}

bool records_sizes(const Step& step) {
  return any_starts_with(step.command.argv,
                         {"-g", "-fsanitize", "-mcmodel", "-Wlarger-than", "-Werror=larger-than"});
}

StepResult run_with_late_fatbin(const Step& step, const Settings& settings, const EarlyHost& early,
                                StepContext& context,
                                const std::function<StepResult(const Step&)>& run) {
  if (!settings.shortcuts || !takes_fatbin_late(step)) return run(step);
  StepResult result;
  try {
    run_without_device_code(step, settings, early, context, run, result);
    context.explain(kLateFatbin, "taken");
    result.shortcuts.emplace_back(kLateFatbin);
    return result;
  } catch (const Error& error) {
    context.explain(kLateFatbin, std::string("undone: ") + error.what());
    early.await_fatbin(context);
    if (context.stopped()) return stopped_result();
    StepResult plain = run(step);
    add_usage(plain.outcome.usage, result.outcome.usage);
    plain.note = std::string("late-fatbin was undone: ") + error.what();
    return plain;
  }
}

}  // namespace cubake
