#include "shortcut/early_cicc/early_cicc.h"

#include <csignal>
#include <utility>

#include "cache/stable_steps.h"
#include "compiler/nvcc/nvcc.h"
#include "compiler/nvcc/tools.h"
#include "run/function_runner.h"
#include "shortcut/dropping/run_with_dropping.h"
#include "shortcut/dropping/verdicts.h"
#include "support/files.h"

namespace cubake {
namespace {

constexpr std::string_view kEarlyCicc = "early-cicc";

std::string module_id_among(const Words& names) {
  const auto id =
      std::ranges::find_if(names, [](auto& name) { return name.ends_with(".module_id"); });
  return id == names.end() ? "" : *id;
}

// The id has a hash of the source's path, as cudafe++ was told it.
Step with_own_module_id(Step step, const std::string& source_path) {
  if (const auto index = nvcc_compiler().private_name_argument(step))
    step.command.argv[*index] = source_path;
  const std::string shared = module_id_among(step.inputs);
  const std::string own = step.outputs.front() + ".module_id";
  std::erase(step.inputs, shared);
  step.outputs.push_back(own);
  Words& argv = step.command.argv;
  std::ranges::replace(argv, join_path(step.work_folder, shared), join_path(step.work_folder, own));
  argv.emplace(argv.begin() + 1, kWritesModuleId);
  return step;
}

// With debug information or link-time IR, the path that cicc is told may reach its output.
bool records_path(const Step& step) {
  return step.kind == StepKind::kDeviceCompile && !dropping::droppable_input(step);
}

}  // namespace

/// Lets `note_end` stop an early run without stopping its step.
class EarlyCicc::Context : public StepContext {
 public:
  Context(EarlyCicc& owner, StepContext& inner) : owner_(owner), inner_(inner) {}

  void set_process_group(pid_t group) override {
    const std::lock_guard lock(owner_.mutex_);
    owner_.groups_.erase(std::exchange(group_, group));
    if (group > 0) owner_.groups_.insert(group);
    if (group > 0 && owner_.is_in_vain_) ::kill(-group, SIGTERM);
    inner_.set_process_group(group);
  }
  bool stopped() const override { return owner_.is_in_vain_ || inner_.stopped(); }
  void wait_without_slot(const std::function<bool()>& ready) override {
    inner_.wait_without_slot([&] { return owner_.is_in_vain_ || ready(); });
  }
  void note_work_done() override { inner_.note_work_done(); }
  void try_remotely(const RemoteRun& run) override { inner_.try_remotely(run); }
  bool is_debugging() const override { return inner_.is_debugging(); }
  void explain(std::string_view topic, std::string_view decision) override {
    inner_.explain(topic, decision);
  }
  void explain_key(std::string_view parts) override { inner_.explain_key(parts); }
  void keep_failure(std::string_view topic, const Outcome& outcome) override {
    inner_.keep_failure(topic, outcome);
  }

 private:
  EarlyCicc& owner_;
  StepContext& inner_;
  pid_t group_ = 0;
};

// Without torch's headers, cudafe++ is seldom slow.
void EarlyCicc::rewrite(Plan& plan, bool has_spare_slots) {
  const auto front_end = std::ranges::find(plan.steps, StepKind::kFrontEnd, &Step::kind);
  is_on_ = front_end != plan.steps.end() && !module_id_among(front_end->outputs).empty() &&
           nvcc_compiler().private_name_argument(*front_end) &&
           dropping::versions_in(plan.steps.front().command) &&
           std::ranges::none_of(plan.steps, records_path);
  if (is_on_) front_end_ = *front_end;
  if (!is_on_ || !has_spare_slots) return;
  for (Step& step : plan.steps) {
    if (step.kind != StepKind::kDeviceCompile) continue;
    // It must not take the slot of what cudafe++ waits for, since that chain is the longer one.
    std::erase(step.after, front_end - plan.steps.begin());
    step.after.insert(step.after.begin(), front_end->after.begin(), front_end->after.end());
  }
}

void EarlyCicc::note_end(const Step& step) {
  if (!is_on_ || step.kind != StepKind::kFrontEnd) return;
  const std::lock_guard lock(mutex_);
  is_in_vain_ = !nvcc_compiler().random_name({step}).empty();
  has_id_ = true;
  if (!is_in_vain_) return;
  for (const pid_t group : groups_) ::kill(-group, SIGTERM);
}

// Later, a shortcut may have put another text in the place of cudafe++'s input.
void EarlyCicc::note_source_path() {
  const Compiler& nvcc = nvcc_compiler();
  const Step front_end = with_own_private_names(nvcc, front_end_);
  source_path_ = front_end.command.argv[nvcc.private_name_argument(front_end).value_or(0)];
}

StepResult EarlyCicc::run(const Step& step, Runner& inner, StepContext& context,
                          const RunCached& run) {
  if (is_on_ && step.kind == StepKind::kPreprocess &&
      has_word(step.outputs, front_end_.inputs.front())) {
    StepResult result = run(step, inner, context);
    if (result.outcome.status.ok()) note_source_path();
    return result;
  }
  const std::string id = module_id_among(step.inputs);
  if (!is_on_ || is_in_vain_ || step.kind != StepKind::kDeviceCompile || id.empty()) {
    return run(step, inner, context);
  }
  const Step early = with_own_module_id(step, source_path_);
  const bool is_early = !has_id_;
  // A run that is not early has the key of an early one, so that hits do not depend on timing.
  FunctionRunner with_known_id([&](const Step& /*early*/, StepContext& inner_context) {
    write_file(join_path(step.work_folder, early.outputs.back()),
               read_file(join_path(step.work_folder, id)));
    return inner.run(step, inner_context);
  });
  Context stoppable(*this, context);
  StepResult result = run(early, is_early ? inner : with_known_id, stoppable);
  // The executor decides whether a run that was killed is tried again.
  if (result.outcome.status.signal != 0 && !is_in_vain_) return result;
  if (!has_id_ && result.origin == Origin::kRan && result.outcome.status.ok())
    context.note_work_done();
  context.wait_without_slot([this] { return has_id_.load(); });
  if (context.stopped()) return stopped_result();
  const auto own_id = try_read_file(join_path(step.work_folder, early.outputs.back()));
  const bool ok = result.outcome.status.ok();
  // An error can name the id, as part of a mangled name, only once cicc has chosen one.
  if (!is_in_vain_ && !ok && own_id.value_or("").empty()) return result;
  if (!is_in_vain_ && own_id && own_id == try_read_file(join_path(step.work_folder, id))) {
    if (!is_early || !ok) return result;
    context.explain(kEarlyCicc, "taken");
    result.shortcuts.emplace_back(kEarlyCicc);
    return result;
  }
  context.explain(kEarlyCicc, "undone: cudafe++ chose another id for the module");
  StepResult again = run(step, inner, context);
  add_usage(again.outcome.usage, result.outcome.usage);
  if (contains(result.note, "self-test")) again.note = result.note;
  return again;
}

}  // namespace cubake
