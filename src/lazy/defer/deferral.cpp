#include "lazy/defer/deferral.h"

#include "lazy/defer/device_steps.h"
#include "lazy/defer/embed.h"
#include "lazy/kernel/verify_kernels.h"
#include "lazy/recipe/interactions.h"
#include "lazy/recipe/kernel_bodies.h"
#include "lazy/recipe/library_file.h"
#include "lazy/recipe/ptx.h"
#include "shortcut/shortcuts.h"

namespace cubake::lazy {
namespace {

constexpr std::string_view kHostObject = "cubake-host.o";

// The text that a kernel is compiled from waits under this name, while the stubs are made.
std::string full_text_of(const std::string& path) { return path + ".kernels"; }

std::string target_of(const ImageRecipe& image) {
  return image.assemble ? image.assemble->target : image.compile.target;
}

Step step_after_all(const Plan& plan, StepKind kind, const Step& like) {
  Step step{.kind = kind,
            .command = {.argv = {std::string(name_of(kind))},
                        .cwd = like.work_folder,
                        .env = like.command.env},
            .work_folder = like.work_folder,
            .source = like.source};
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    if (plan.steps[i].kind != StepKind::kVerifyKernels) step.after.push_back(i);
  }
  return step;
}

}  // namespace

Deferral::Deferral(const Compile& compile, Plan& plan, bool verifies)
    : folder_(plan.steps.front().work_folder),
      recipe_(recipe_from_plan(plan, std::string(base_name(compile.source)))),
      toolkit_(toolkit_of(plan)),
      toolkit_version_(toolkit_version_of(plan)) {
  decode_recipe(encode_recipe(recipe_));  // It checks that the steps need no other file.
  for (const Step& step : plan.steps) {
    if (!runs_host_compiler(step)) toolkit_accesses_.merge(compile.compiler->tool_accesses(step));
  }
  toolkit_accesses_.programs.push_back(toolkit_[kPtxas]);

  keep_host_steps(plan);
  order_by_files(plan.steps);
  Step& cicc = *std::ranges::find(plan.steps, StepKind::kDeviceCompile, &Step::kind);
  stub_input_ =
      *std::ranges::find_if(cicc.inputs, [](auto& name) { return name.ends_with(".ii"); });
  // No tool writes it, so it is not among the outputs that the cache keeps.
  write_file(join_path(folder_, cicc.outputs.back()), kFatbinSource);
  cicc.outputs.pop_back();

  const Step host = plan.steps.back();
  plan.steps.push_back(step_after_all(plan, StepKind::kAddRecipe, host));
  for (size_t i = 0; verifies && i < recipe_.images.size(); ++i) {
    Step step = step_after_all(plan, StepKind::kVerifyKernels, host);
    step.target = target_of(recipe_.images[i]);
    step.command.argv.push_back(std::to_string(i));
    plan.steps.push_back(std::move(step));
  }
}

StepResult Deferral::run(const Step& step, const Runners& runners, StepContext& context) {
  StepResult result;
  try {
    if (step.kind == StepKind::kAddRecipe) return add_recipe(step, runners.plain, context);
    if (step.kind == StepKind::kVerifyKernels) return verify(step, runners, context);
    result = runners.planned(step);
    if (!result.outcome.status.ok() || context.stopped()) return result;
    if (step.kind == StepKind::kPreprocess) prepare_text(step);
    if (step.kind == StepKind::kDeviceCompile) {
      recipe_.kernels = read_marked_kernels(read_file(join_path(folder_, step.outputs.front())));
    }
  } catch (const StepFailure& failure) {
    return failure.result;
  } catch (const Error& error) {
    if (error.code() != 0) throw;  // The machine's fault, not the file's.
    const std::scoped_lock lock(mutex_);
    obstacle_ = error.what();
    result.outcome.status = {1};
  }
  return result;
}

void Deferral::prepare_text(const Step& preprocess) {
  const std::string& name = preprocess.outputs.front();
  const std::string path = join_path(folder_, name);
  if (preprocess.target.empty()) {
    const std::string text = read_file(path);
    // Host code reads a managed variable through a pointer, which only a loaded module can set.
    if (contains(text, "__attribute__((managed))")) throw Error("they have managed variables");
    write_file(path, with_empty_kernels(text));
  } else if (name == stub_input_) {
    move_file(path, full_text_of(path));
    const std::string text = read_file(full_text_of(path));
    if (find_interactions(text).has_injected_friend)
      throw Error("a template defines a friend function for other code");
    write_file(path, with_marked_kernels(text));
    // A self-test on empty kernels must not vouch for real ones.
    if (const auto versions = try_read_file(versions_file_of(path))) {
      move_file(versions_file_of(path), versions_file_of(full_text_of(path)));
      write_file(versions_file_of(path), *versions + "-stubs");
    }
  }
}

StepResult Deferral::add_recipe(const Step& step, Runner& plain, StepContext& context) {
  recipe_.toolkit = identify_toolkit(toolkit_version_, toolkit_);
  std::map<std::string, std::string> chunks;
  recipe_.files.clear();
  for (const ImageRecipe& image : recipe_.images) {
    for (const std::string& name : image.compile.inputs) {
      if (recipe_.files.contains(name)) continue;
      std::string path = join_path(folder_, name);
      if (name == stub_input_) path = full_text_of(path);
      add_file(recipe_, name, read_file(path), chunks);
      if (const auto versions = try_read_file(versions_file_of(path))) {
        add_file(recipe_, versions_file_of(name), *versions, chunks);
      }
    }
  }
  // A step that is stopped for memory runs again, and must then find the host's object.
  const std::string object = join_path(folder_, kStagedObject);
  const std::string host_object = join_path(folder_, kHostObject);
  if (!exists(host_object)) move_file(object, host_object);
  StepResult total{.accesses = toolkit_accesses_};
  embed(recipe_, chunks, host_object, object, [&](const Words& argv) {
    const Environment& env = step.command.env;
    const auto program = find_program(argv[0], env.get("PATH"), folder_);
    if (!program) throw Error("binutils' " + argv[0] + " was not found");
    StepResult result = plain.run({.command = {*program, argv, folder_, env}}, context);
    add_usage(total.outcome.usage, result.outcome.usage);
    if (!result.outcome.status.ok() || context.stopped()) throw StepFailure(std::move(result));
  });
  return total;
}

// It reads the recipe back from the object, as a launch would.
StepResult Deferral::verify(const Step& step, const Runners& runners, StepContext& context) {
  const std::string section = read_recipe_sections(join_path(folder_, kStagedObject));
  const std::vector<Record> records = read_records(section);
  const Chunks chunks = chunks_among(records);
  const Recipe recipe = read_recipe(*std::ranges::find_if(
      records, [](const Record& record) { return record.header.kind == RecordKind::kRecipe; }));
  const size_t image = parse_number<size_t>(step.command.argv.back()).value_or(0);
  DeviceCompile whole(recipe, image, chunks, toolkit_, folder_, runners.plain, context);
  DeviceCompile alone(recipe, image, chunks, toolkit_, folder_, runners.with_shortcuts, context);
  StepResult result = verify_kernels(recipe, whole, alone);
  const std::scoped_lock lock(mutex_);
  has_found_difference_ |= !result.outcome.status.ok();
  return result;
}

std::string Deferral::obstacle() const {
  const std::scoped_lock lock(mutex_);
  return obstacle_;
}

bool Deferral::has_found_difference() const {
  const std::scoped_lock lock(mutex_);
  return has_found_difference_;
}

}  // namespace cubake::lazy
