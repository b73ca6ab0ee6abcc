#include "lazy/defer/device_steps.h"

#include <fmt/format.h>

#include "compiler/nvcc/tools.h"
#include "support/error.h"
#include "support/files.h"
#include "toolchain/ask.h"

namespace cubake::lazy {
namespace {

const Step& first_step(const Plan& plan, StepKind kind) {
  const auto found = std::ranges::find(plan.steps, kind, &Step::kind);
  if (found == plan.steps.end()) throw Error("nvcc plans no run of " + std::string(name_of(kind)));
  return *found;
}

const Step& writer_of(const Plan& plan, const std::string& name) {
  for (const Step& step : plan.steps) {
    if (has_word(step.outputs, name)) return step;
  }
  throw Error("nvcc's plan is not a known one");
}

// Where cudafe++ does not write the module's id, the first cicc does, and the others read it.
void set_writes_module_id(Step& step, bool writes) {
  if (has_word(step.command.argv, kWritesModuleId) == writes) return;
  Words& from = writes ? step.inputs : step.outputs;
  const auto id =
      std::ranges::find_if(from, [](auto& name) { return name.ends_with(".module_id"); });
  if (id == from.end()) throw Error("nvcc's plan is not a known one");
  (writes ? step.outputs : step.inputs).push_back(*id);
  from.erase(id);
  Words& argv = step.command.argv;
  writes ? void(argv.emplace(argv.begin() + 1, kWritesModuleId))
         : void(std::erase(argv, kWritesModuleId));
}

Words portable_words(const Step& step, Words words) {
  for (std::string& word : words) word = replace_all(word, step.work_folder, kWorkFolder);
  return words;
}

Step portable(Step step) {
  if (step.kind == StepKind::kDeviceCompile) set_writes_module_id(step, false);
  step.command = {.argv = portable_words(step, step.command.argv)};
  step.command.argv[0] = name_of(step.kind);
  return step;
}

void require_known_step(const Step& step) {
  const Words& argv = step.command.argv;
  if (step.kind == StepKind::kHostCompile && any_starts_with(argv, {"-flto"})) {
    throw Error("they use the host compiler's link-time optimisation");
  }
  if (runs_host_compiler(step)) return;
  if (has_word(argv, "--device-c") || any_starts_with(argv, {"-olto", "--compile-only"})) {
    throw Error("they have relocatable device code");
  }
  if (step.kind == StepKind::kDeviceCompile &&
      (has_word(argv, "-g") || has_word(argv, "-show-src"))) {
    throw Error("they have debug information for the GPU");
  }
  for (const std::string& entry : step.command.env.entries()) {
    const std::string name = entry.substr(0, entry.find('='));
    if (is_read_by_nvidia_tools(name) && !starts_with_any(name, {"LANG", "LC_"}) &&
        !is_one_of(name, {"NVVMIR_LIBRARY_DIR", "CICC_PATH", "PTXAS_FLAGS", "NOCOLOR",
                          "SOURCE_DATE_EPOCH"})) {
      throw Error("the variable " + name + " is set, and a recipe holds no variables");
    }
  }
}

// As in "--image3=kind=elf,sm=90a,file=/tmp/a.cubin".
ImageRecipe image_from(const Plan& plan, const Step& bundle, const std::string& argument) {
  const std::string_view kind = text_after(argument, "kind=", ",");
  const auto code = parse_nvcc_target(text_after(argument, ",sm=", ","));
  if (!is_one_of(kind, {"elf", "ptx"}) || !code) throw Error("they have an unknown kind of image");
  const Step* last = &writer_of(plan, std::string(base_name(argument)));
  const Step* compile = kind == "elf" ? &writer_of(plan, last->inputs.at(0)) : last;
  const auto arch = parse_nvcc_target(text_after(compile->target, "compute_", ""));
  if (compile->kind != StepKind::kDeviceCompile || !arch)
    throw Error("nvcc's plan is not a known one");
  ImageRecipe image{.image = {*arch, kind == "elf" ? ImageKind::kCubin : ImageKind::kPtx, *code},
                    .compile = portable(*compile),
                    .bundle_argument = portable_words(bundle, {argument}).front()};
  if (kind == "elf") image.assemble = portable(*last);
  return image;
}

}  // namespace

std::string toolkit_version_of(const Plan& plan) {
  const std::string line = join(first_step(plan, StepKind::kPreprocess).command.argv, " ");
  const auto part = [&](std::string_view name) {
    return text_after(line, fmt::format("-D__CUDACC_VER_{}__=", name), " ");
  };
  return fmt::format("{}.{}.{}", part("MAJOR"), part("MINOR"), part("BUILD"));
}

Recipe recipe_from_plan(const Plan& plan, const std::string& source) {
  if (plan.runs_wrapper) throw Error("one of their tools is a wrapper");
  // The calls that name a kernel are listed for these.
  const std::string version = toolkit_version_of(plan);
  if (!starts_with_any(version, {"12.", "13."})) throw Error("only CUDA 12 and 13 are known");
  for (const Step& step : plan.steps) require_known_step(step);

  Recipe recipe{.source = source};
  const Step& bundle = first_step(plan, StepKind::kBundle);
  for (const std::string& word : bundle.command.argv) {
    if (word.starts_with("--image")) {
      recipe.images.push_back(image_from(plan, bundle, word));
    } else if (!starts_with_any(word, {"--create=", "--embedded-fatbin="})) {
      recipe.bundle_command.push_back(word);
    }
  }
  if (recipe.images.empty()) throw Error("nvcc's plan is not a known one");
  return recipe;
}

ToolkitPaths toolkit_of(const Plan& plan) {
  const Step& cicc = first_step(plan, StepKind::kDeviceCompile);
  const Step& bundle = first_step(plan, StepKind::kBundle);
  // A plan with only PTX may not run ptxas.
  const Command& command = bundle.command;
  const auto ptxas = find_program("ptxas", command.env.get("PATH"), command.cwd);
  ToolkitPaths paths = {cicc.command.program, ptxas.value_or(""), command.program,
                        libdevice_of(cicc)};
  for (std::string& path : paths) path = real_path(join_path(command.cwd, path)).value_or(path);
  return paths;
}

void keep_host_steps(Plan& plan) {
  const Words host_inputs = first_step(plan, StepKind::kHostCompile).inputs;
  const std::string fatbin_source = first_step(plan, StepKind::kBundle).outputs.front();
  const bool cicc_writes_id =
      !has_word(first_step(plan, StepKind::kFrontEnd).command.argv, kWritesModuleId);
  std::erase_if(plan.steps, [&](const Step& step) {
    return step.kind == StepKind::kAssemble || step.kind == StepKind::kBundle ||
           (step.kind == StepKind::kDeviceCompile &&
            std::ranges::find_first_of(step.outputs, host_inputs) == step.outputs.end());
  });
  if (std::ranges::count(plan.steps, StepKind::kDeviceCompile, &Step::kind) != 1) {
    throw Error("nvcc's plan is not a known one");
  }
  for (Step& step : plan.steps) {
    if (step.kind == StepKind::kDeviceCompile) {
      set_writes_module_id(step, cicc_writes_id);
      step.outputs.push_back(fatbin_source);
    }
    // Without the kernels' bodies, much looks unused.
    if (step.kind == StepKind::kDeviceCompile || step.kind == StepKind::kFrontEnd) {
      step.command.argv.insert(step.command.argv.begin() + 1, "--diag_suppress=177,550");
    }
  }
}

}  // namespace cubake::lazy
