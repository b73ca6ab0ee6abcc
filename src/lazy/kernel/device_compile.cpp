#include "lazy/kernel/device_compile.h"

#include "lazy/recipe/interactions.h"
#include "lazy/recipe/kernel_bodies.h"
#include "lazy/recipe/ptx.h"

namespace cubake::lazy {
namespace {

std::string in_work_folder(std::string_view name) { return join_path(kWorkFolder, name); }

}  // namespace

StepFailure::StepFailure(StepResult its_result)
    : Error("a step failed"), result(std::move(its_result)) {}

DeviceCompile::DeviceCompile(const Recipe& recipe, size_t image, const Chunks& chunks,
                             ToolkitPaths toolkit, const std::string& scratch, Runner& runner,
                             StepContext& context)
    : recipe_(recipe),
      image_(recipe.images.at(image)),
      chunks_(chunks),
      toolkit_(std::move(toolkit)),
      folder_(scratch, "k"),
      runner_(runner),
      context_(context) {
  for (const std::string& name : image_.compile.inputs) {
    if (name.ends_with(".ii")) source_name_ = name;
  }
  for (const auto& [name, digests] : recipe.files) {
    if (!name.ends_with(".ii")) write_file(folder_ / name, text_of(name));
  }
}

std::string DeviceCompile::text_of(const std::string& file) const try {
  std::string text;
  for (const std::string& digest : recipe_.files.at(file))
    text += chunks_.at(digest).decompressed();
  return text;
} catch (const std::exception&) {
  throw Error("the recipe of " + recipe_.source + " is damaged; build the package again");
}

void DeviceCompile::run(Step step, ToolkitPart tool) {
  Command& command = step.command;
  for (std::string& word : command.argv) word = replace_all(word, kWorkFolder, folder_.path());
  command.program = toolkit_[tool];
  command.cwd = step.work_folder = folder_.path();
  // Nothing of the caller's environment may reach the code.
  command.env = Environment(
      {"NVVMIR_LIBRARY_DIR=" + folder_of(toolkit_[kLibdevice]), "TMPDIR=" + folder_.path()});
  StepResult result = context_.stopped() ? stopped_result() : runner_.run(step, context_);
  add_usage(total_.outcome.usage, result.outcome.usage);
  if (tool == kCicc) total_.shortcuts = result.shortcuts;
  if (result.outcome.status.ok() && !context_.stopped()) return;
  result.outcome.usage = total_.outcome.usage;
  throw StepFailure(std::move(result));
}

void DeviceCompile::run_cicc(const std::string& text) {
  write_file(folder_ / source_name_, text);
  run(image_.compile, kCicc);
  remove_tree(folder_ / source_name_);
}

void DeviceCompile::compile_whole_file() {
  run_cicc(text_of(source_name_));
  if (image_.assemble) run(*image_.assemble, kPtxas);
}

std::optional<std::string> DeviceCompile::compile_alone(const Kernel& kernel) {
  const bool has_siblings = std::ranges::count(recipe_.kernels, kernel.place, &Kernel::place) > 1;
  const std::string text = text_of(source_name_);
  const std::string ptx = folder_ / image_.compile.outputs.front();
  try {
    const Interactions interactions = find_interactions(text);
    if (!interactions.with_optimiser.empty()) return interactions.with_optimiser;
    run_cicc(with_only_kernel(text, kernel, has_siblings));
    write_file(
        ptx, isolate_kernel(read_file(ptx), kernel.name, interactions.has_aligned_dynamic_shared));
    if (image_.assemble) run(*image_.assemble, kPtxas);
  } catch (const StepFailure& failure) {
    if (context_.stopped() || failure.result.outcome.status.signal != 0) throw;
    context_.keep_failure("lazy", failure.result.outcome);
    return "it does not compile alone";
  } catch (const Error& error) {
    if (error.code() != 0) throw;  // The machine's fault, not the kernel's.
    return error.what();
  }
  return std::nullopt;
}

std::string DeviceCompile::fatbin() {
  const std::string name = "cubake-output.fatbin";
  const Words words = {image_.bundle_argument, "--create=" + in_work_folder(name)};
  run({.kind = StepKind::kBundle,
       .command = {.argv = recipe_.bundle_command + words},
       .outputs = {name}},
      kFatbinary);
  return read_file(folder_ / name);
}

std::string DeviceCompile::cubin() {
  if (image_.assemble) return read_file(folder_ / image_.assemble->outputs.front());
  const std::string name = "cubake-output.cubin";
  const std::string& ptx = image_.compile.outputs.front();
  run({.kind = StepKind::kAssemble,
       .command = {.argv = {"ptxas", "-arch=sm_" + nvcc_spelling(image_.image.code),
                            in_work_folder(ptx), "-o", in_work_folder(name)}},
       .inputs = {ptx},
       .outputs = {name}},
      kPtxas);
  return read_file(folder_ / name);
}

}  // namespace cubake::lazy
