#include "executor/compilation.h"

#include <fmt/format.h>

#include "compiler/random_names.h"
#include "executor/debug_files.h"
#include "executor/input_stamp.h"
#include "executor/outputs.h"
#include "lazy/defer/embed.h"
#include "report/header_costs.h"
#include "run/function_runner.h"
#include "shortcut/late_fatbin/late_fatbin.h"
#include "shortcut/own_errors.h"
#include "shortcut/preamble/preamble.h"
#include "shortcut/shared_start/source_compile.h"
#include "support/assert.h"
#include "support/error.h"
#include "verify/objects.h"
#include "watch/inputs.h"

namespace cubake {
namespace {

constexpr std::string_view kInputStamp = "cubake-inputs";
// With more compiles than this for each further slot, no single file decides when the build ends.
constexpr size_t kFewCompiles = 4;

bool reads_sources(StepKind kind) {
  return kind == StepKind::kPreprocess || kind == StepKind::kCompile;
}

// ATen's headers are nearly as long as those of torch's whole API, but instantiate far less.
double header_weight_of(const Preamble& preamble) {
  const auto has_whole_api = [](const PreambleItem& item) {
    return contains_any(item.text, {"torch/extension.h", "torch/torch.h", "torch/script.h",
                                    "torch/all.h", "torch/python.h"});
  };
  return std::ranges::any_of(preamble, has_whole_api) ? 1 : 0.35;
}

}  // namespace

Compilation::Compilation(const Compile& compile, Pipeline& pipeline, const std::string& scratch,
                         DebugFolder debug)
    : compile_(compile),
      compiler_(*compile.compiler),
      pipeline_(pipeline),
      folder_(scratch, "w"),
      debug_(std::move(debug)) {}

Compilation::~Compilation() {
  keep_work_folder();
  pipeline_.shared->forget(folder_.path());
}

void Compilation::keep_work_folder() {
  if (!std::exchange(kept_work_folder_, true)) debug_.copy_in(folder_.path(), kKeptWorkFolder);
}

void Compilation::prepare() {
  cached_ = pipeline_.cache->begin(compile_, folder_.path());
  if (!pipeline_.settings.verify) {
    std::optional<StepResult> found = cached_->restore();
    if (debug_.is_on()) debug_.append("key", cached_->describe_key());
    keep_decision(debug_, "cache", found ? "hit" : "missed: " + cached_->miss_reason());
    if (found) {
      if (debug_.is_on() && found->accesses)
        debug_.append("inputs", cached_->describe_inputs(*found->accesses));
      keep_work_folder();
      kernels_ = decode_kernels(try_read_file(folder_ / kKernelList).value_or(""));
      watch::report_inputs(compile_.original, found->accesses, false);
      total_.outcome = std::move(found->outcome);
      total_.saved = found->saved;
      total_.was_fetched = found->was_fetched;
      hit_ = true;
      return;
    }
    miss_reason_ = cached_->miss_reason();
  }
  const std::string seed = pipeline_.settings.verify ? fresh_seed() : "";
  plan_ = cached_->stabilise(compiler_.plan(compile_, folder_.path(), seed));
  CUBAKE_ASSERT(!plan_.steps.empty());
  // nvcc also compiles plain C++, in one step and with no kernels.
  if (compile_.defers_kernels && plan_.steps.back().kind == StepKind::kHostCompile) {
    try {
      deferral_.emplace(compile_, plan_, pipeline_.settings.verify);
    } catch (const Error& error) {
      obstacle_ = error.what();
      return;
    }
  }
  if (may_take_shortcuts()) pipeline_.shared->expect(plan_);
  const Preamble preamble = read_preamble(compile_.source, compile_.original.cwd, &own_text_);
  const Step& first = plan_.steps.front();
  has_large_headers_ =
      first.kind == StepKind::kCompile && has_large_preamble(first, preamble, preamble.size());
  if (has_large_headers_) header_weight_ = header_weight_of(preamble);
  kept_includes_ = pipeline_.runner_for(*cached_);
  const Settings& settings = pipeline_.settings;
  if (settings.shortcuts && may_take_shortcuts() && !deferral_) {
    const bool has_spare_slots =
        pipeline_.shared->count_compiles() <= kFewCompiles * (settings.jobs.value_or(1) - 1);
    early_cicc_.rewrite(plan_, has_spare_slots);
    if (has_spare_slots) early_host_.rewrite(plan_);
  }
  reference_ = {.command = plan_.reference, .source = compile_.source};
  if (std::count(plan_.reference.argv.begin(), plan_.reference.argv.end(), "--keep") != 0) {
    reference_.after = {plan_.steps.size() - 1};
  }
  outcomes_.resize(plan_.steps.size() + (has_reference() ? 1 : 0));
  total_.accesses.emplace();
}

void Compilation::describe_size(size_t index, Task& task) const {
  const Step& own = step(index);
  task.name.own_text = own_text_;
  task.name.has_large_headers = has_large_headers_;
  task.name.header_weight = header_weight_;
  if (!is_reference(index)) {
    task.time_factor = [&shared = *pipeline_.shared, &own] { return shared.time_factor(own); };
  }
  const bool parses = own.kind == StepKind::kFrontEnd || own.kind == StepKind::kHostCompile;
  const auto front_end = std::ranges::find(plan_.steps, StepKind::kFrontEnd, &Step::kind);
  const Step& reader = parses && front_end != plan_.steps.end() ? *front_end : own;
  if ((!parses && own.kind != StepKind::kAssemble) || reader.inputs.empty()) return;
  task.measure_input = [path = folder_ / reader.inputs.front()] {
    return static_cast<Bytes>(identity_at(path).value_or(FileIdentity{}).size);
  };
}

StepResult Compilation::run_step(size_t index, StepContext& context) {
  return run_with_debugging(debug_, index + 1, step(index), compile_.original.env, context,
                            [&](StepContext& inner) { return run_in_pipeline(index, inner); });
}

StepResult Compilation::run_in_pipeline(size_t index, StepContext& context) {
  if (is_reference(index)) {
    Step reference = reference_;
    // A driver that is killed leaves its temporary files; here they go with the folder.
    reference.command.env = reference.command.env.with("TMPDIR", folder_.path());
    return pipeline_.local->run(reference, context);
  }
  const Step& step = plan_.steps[index];
  for (const std::string& name : step.outputs) {
    if (is_one_of(name, {kStagedObject, kStagedDepfile})) write_placeholder(folder_ / name);
  }
  if (runs_wrapper()) {
    context.explain("shortcuts", "not taken: one of the tools is a wrapper");
  } else if (!may_take_shortcuts()) {
    context.explain("shortcuts", "not taken: it makes no object");
  } else if (!pipeline_.settings.shortcuts) {
    context.explain("shortcuts", "not taken: they are turned off");
  }
  if (deferral_) return run_deferring(step, context);
  if (!may_take_shortcuts()) return run_cached(step, *pipeline_.watching, context);
  if (step.kind == StepKind::kHostCompile) {
    return run_with_late_fatbin(
        step, pipeline_.settings, early_host_, context,
        [&](const Step& changed) { return run_cached(changed, *kept_includes_, context); });
  }
  return early_cicc_.run(step, *kept_includes_, context,
                         std::bind_front(&Compilation::run_cached, this));
}

StepResult Compilation::run_deferring(const Step& step, StepContext& context) {
  const lazy::Deferral::Runners runners{
      [&](const Step& planned) { return run_cached(planned, *pipeline_.dropping, context); },
      *pipeline_.huge_pages, *pipeline_.dropping};
  if (!is_own_work(step)) return deferral_->run(step, runners, context);
  // Going through the cache makes the toolkit's files conditions of the cached object.
  FunctionRunner own(
      [&](const Step&, StepContext& inner) { return deferral_->run(step, runners, inner); });
  return run_cached(step, own, context);
}

StepResult Compilation::run_cached(const Step& step, Runner& runner, StepContext& context) {
  StepResult result = cached_->run_step(step, runner, context);
  if (context.stopped()) return result;
  const std::lock_guard lock(accesses_mutex_);
  used_own_streams_ |= result.accesses && result.accesses->used_own_streams;
  if (!result.accesses && reads_sources(step.kind)) total_.accesses.reset();
  if (result.accesses && total_.accesses) total_.accesses->merge(*result.accesses);
  result.accesses.reset();
  return result;
}

void Compilation::set_result(size_t index, StepResult result) {
  CUBAKE_ASSERT(!outcomes_[index].has_value());
  early_cicc_.note_end(step(index));
  early_host_.note_end(step(index));
  // NVIDIA's parsers read only preprocessed text, which no shortcut changes.
  const StepKind kind = step(index).kind;
  const bool had_full_input =
      result.shortcuts.empty() && (kind == StepKind::kFrontEnd || kind == StepKind::kDeviceCompile);
  if (result.failure_is_certain || (had_full_input && first_error_in(result.outcome))) {
    certain_failures_.insert(index);
  }
  outcomes_[index] = std::move(result.outcome);
  for (std::string& name : result.shortcuts) {
    Words& taken = total_.shortcuts;
    if (std::count(taken.begin(), taken.end(), name) == 0) taken.push_back(std::move(name));
  }
}

bool Compilation::has_doubtful_failure() const {
  for (size_t i = 0; i < outcomes_.size(); ++i) {
    if (outcomes_[i] && !outcomes_[i]->status.ok()) {
      return !total_.shortcuts.empty() && !certain_failures_.contains(i);
    }
  }
  return false;
}

Outcome Compilation::first_failure() const {
  for (const std::optional<Outcome>& outcome : outcomes_) {
    if (outcome && !outcome->status.ok()) return *outcome;
  }
  return {};
}

// The plain command runs its steps in order and stops at the first that fails.
void Compilation::gather_outcome() {
  Outcome& total = total_.outcome;
  total.err = plan_.warnings;
  for (size_t i = 0; i < plan_.steps.size() && total.status.ok(); ++i) {
    const std::optional<Outcome>& of_step = outcomes_[i];
    if (!of_step) throw Error("a step was lost");
    const Outcome outcome = compiler_.driver_outcome(plan_.steps[i], *of_step);
    total.out += outcome.out;
    total.err += outcome.err;
    total.status = outcome.status;
    add_usage(total.usage, outcome.usage);
  }
}

void Compilation::compare_with_reference() {
  const Outcome reference = outcomes_.back().value_or(Outcome{{1}});
  std::optional<std::string> difference = "the plain command fails";
  if (reference.status.ok()) {
    const std::string plain = read_file(folder_ / kReferenceObject);
    const std::string own = read_file(folder_ / kStagedObject);
    difference = compile_.other_output.empty() ? first_difference(plain, own)
                 : plain == own                ? std::nullopt
                                : std::optional<std::string>("the device code differs");
  }
  if (!difference) return;
  if (reference.status.ok() && !compiler_.random_name(plan_.steps).empty()) {
    total_.outcome.err += fmt::format(
        "{}: warning: cubake --verify: not compared, since this nvcc gives it other names in every "
        "run\n",
        printable(compile_.source));
    move_file(folder_ / kReferenceObject, folder_ / kStagedObject);
    return;
  }
  total_.outcome.status = {1};
  if (!reference.status.ok()) total_.outcome.err += reference.err;
  total_.outcome.err += fmt::format("{}: error: cubake --verify: {}\n", printable(compile_.source),
                                    printable(*difference));
}

void Compilation::measure_headers() {
  for (const Step& step : plan_.steps) {
    if (step.kind != StepKind::kPreprocess || !step.target.empty()) continue;
    add_header_costs(read_file(folder_ / step.outputs.front()), header_costs_, step.command.cwd);
  }
  if (!compiler_.traits.splits_into_steps && !compile_.links && total_.accesses) {
    add_header_costs(compile_.source, total_.accesses->read, header_costs_, compile_.original.cwd);
  }
  for (HeaderCost& cost : header_costs_) cost.path = cached_->with_real_paths(cost.path);
}

void Compilation::list_kernels() try {
  for (const Step& step : plan_.steps) {
    if (step.kind != StepKind::kAssemble || step.outputs.empty()) continue;
    const std::string cubin = try_read_file(folder_ / step.outputs.front()).value_or("");
    if (cubin.empty()) continue;
    std::ranges::move(read_kernel_resources(cubin, step.target), std::back_inserter(kernels_));
  }
  if (!kernels_.empty()) write_file(folder_ / kKernelList, encode_kernels(kernels_));
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the report does without them.
}

// A driver writes its depfile once it has preprocessed, and touches the object only in its last
// step.
void Compilation::stage_remaining_outputs() {
  const auto has_succeeded = [&](size_t i) { return outcomes_[i] && outcomes_[i]->status.ok(); };
  bool has_preprocessed = true;
  bool reached_last_step = true;
  for (size_t i = 0; i + 1 < plan_.steps.size(); ++i) {
    has_preprocessed &= has_succeeded(i) || plan_.steps[i].kind != StepKind::kPreprocess;
    reached_last_step &= has_succeeded(i);
  }
  // Neither what --verify has refused nor what a killed compiler left may reach the build.
  const bool is_refused = !outcome().status.ok() && has_succeeded(plan_.steps.size() - 1);
  if (!reached_last_step || is_refused || outcome().status.signal != 0)
    write_placeholder(folder_ / kStagedObject);
  if (!compile_.depfile) return;
  if (!has_preprocessed) return write_placeholder(folder_ / kStagedDepfile);
  if (const std::optional<std::string> depfile = compiler_.make_depfile(compile_, plan_)) {
    write_file(folder_ / kStagedDepfile, cached_->with_real_paths(*depfile));
  }
}

void Compilation::conclude(bool stamp_inputs) {
  gather_outcome();
  if (outcome().status.ok()) refuse_use_of_staged_name(folder_.path());
  if (outcome().status.ok() && is_one_of(compile_.other_output, {"ptx", "cubin", "fatbin"}) &&
      contains(read_file(folder_ / kStagedObject), kStagedObject)) {
    throw Error("it records its output's name");
  }
  if (outcome().status.ok() && has_reference()) compare_with_reference();
  stage_remaining_outputs();
  if (debug_.is_on() && total_.accesses) {
    Accesses all = compiler_.driver_accesses(compile_);
    all.merge(*total_.accesses);
    debug_.append("inputs", cached_->describe_inputs(all));
  }
  if (outcome().status.ok()) {
    if (!pipeline_.settings.quiet) measure_headers();
    list_kernels();
    if (exists(folder_ / kStagedObject)) keep_decision(debug_, "cache", cached_->store(total_));
  }
  watch::report_inputs(compile_.original, total_.accesses, !outcome().status.ok());
  keep_work_folder();
  remove_intermediates();
  if (stamp_inputs && total_.accesses)
    write_input_stamp(folder_ / kInputStamp, compile_, *total_.accesses);
  pipeline_.shared->forget(folder_.path());
  total_.accesses.reset();
  cached_.reset();
  plan_ = {};
}

void Compilation::remove_intermediates() const {
  for (const std::string& name : list_folder(folder_.path())) {
    if (name != kStagedObject && name != kStagedDepfile) remove_tree(folder_ / name);
  }
}

std::optional<std::string> Compilation::changed_input() const {
  return first_changed_input(folder_ / kInputStamp, compile_.original.cwd);
}

void Compilation::publish(unsigned umask) const {
  const std::string& cwd = compile_.original.cwd;
  const bool ok = outcome().status.ok();
  if (compile_.depfile) {
    (ok ? publish_depfile : publish_after_failure)(folder_ / kStagedDepfile,
                                                   join_path(cwd, compile_.depfile->path));
  }
  const std::string object = join_path(cwd, compile_.object);
  if (!ok) return publish_after_failure(folder_ / kStagedObject, object);
  if (compile_.defers_kernels) lazy::set_origin(folder_ / kStagedObject);
  publish_object(folder_ / kStagedObject, object, umask, compiler_.traits.replaces_empty_object);
}

}  // namespace cubake
