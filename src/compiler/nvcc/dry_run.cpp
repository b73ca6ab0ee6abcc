#include "compiler/nvcc/dry_run.h"

#include "compiler/compilers.h"
#include "compiler/nvcc/tools.h"
#include "plan/words.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

// The value of `option value` or `option=value`.
std::string option_value(const Words& words, std::string_view option) {
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] == option && i + 1 < words.size()) return words[i + 1];
    if (words[i].starts_with(std::string(option) + '=')) return words[i].substr(option.size() + 1);
  }
  return "";
}

bool is_assignment(std::string_view line) {
  const size_t end =
      line.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
  return end != 0 && end != std::string_view::npos && line[end] == '=';
}

StepKind kind_of_line(const Words& argv) {
  const std::string_view tool = base_name(argv[0]);
  if (tool == "cudafe++") return StepKind::kFrontEnd;
  if (tool == "cicc") return StepKind::kDeviceCompile;
  if (tool == "ptxas") return StepKind::kAssemble;
  if (tool == "fatbinary") return StepKind::kBundle;
  if (const Compiler* host = compiler_named(tool);
      host != nullptr && !host->traits.splits_into_steps) {
    if (has_word(argv, "-E")) return StepKind::kPreprocess;
    if (has_word(argv, "-c")) return StepKind::kHostCompile;
  }
  throw Error("nvcc's dry run has an unknown step, " + std::string(tool));
}

// Whether the file that follows `option`, or is joined to it, is one that the step writes.
bool is_written_after(std::string_view option, const Words& argv) {
  if (option == "--module_id_file_name") return has_word(argv, kWritesModuleId);
  return is_one_of(option, {"-o", "-olto", "--gen_c_file_name", "--gen_device_file_name",
                            "--stub_file_name", "--create=", "--embedded-fatbin="});
}

bool is_main_output(std::string_view option, StepKind kind) {
  return is_one_of(option, {"-o", "--embedded-fatbin="}) ||
         (kind == StepKind::kFrontEnd && option == "--gen_c_file_name");
}

void find_files(Step& step) {
  const Words& argv = step.command.argv;
  const std::string prefix = step.work_folder + '/';
  for (size_t i = 1; i < argv.size(); ++i) {
    const size_t at = argv[i].find(prefix);
    if (at == std::string::npos) continue;
    const std::string name = argv[i].substr(at + prefix.size());
    const std::string option = at == 0 ? argv[i - 1] : argv[i].substr(0, at);
    if (name.empty() || contains(name, "/")) throw Error("nvcc's dry run names an odd file");
    Words& names = is_written_after(option, argv) ? step.outputs : step.inputs;
    names.insert(is_main_output(option, step.kind) ? names.begin() : names.end(), name);
  }
}

std::string target_of(const Step& step) {
  const Words& argv = step.command.argv;
  if (step.kind == StepKind::kPreprocess) {
    const std::string number = option_value(argv, "-D__CUDA_ARCH__");
    return number.empty() ? "" : "compute_" + number.substr(0, number.size() - 1);
  }
  const bool per_target = step.kind == StepKind::kDeviceCompile || step.kind == StepKind::kAssemble;
  return per_target ? option_value(argv, "-arch") : "";
}

// The host file includes one target's stub, which includes the fatbin. Neither is in its argv.
void add_included_files(std::vector<Step>& steps) {
  Words included;
  for (Step& step : steps) {
    const Words& argv = step.command.argv;
    if (step.kind == StepKind::kFrontEnd) {
      included.emplace_back(base_name(option_value(argv, "--stub_file_name")));
    } else if (step.kind == StepKind::kBundle && !step.outputs.empty()) {
      included.push_back(step.outputs.front());
    } else if (step.kind == StepKind::kHostCompile && step.inputs.empty()) {
      step.kind = StepKind::kCompile;  // nvcc was given a plain C or C++ file.
    } else if (step.kind == StepKind::kHostCompile) {
      step.inputs.insert(step.inputs.end(), included.begin(), included.end());
    }
  }
}

}  // namespace

Plan read_dry_run(std::string_view text, const Command& driver, const std::string& source,
                  const std::string& work_folder) {
  Plan plan;
  Environment env = driver.env;
  for (std::string_view line : split_fields(text, "\n")) {
    if (!line.starts_with("#$ ")) {
      if (!contains(line, " warning ")) throw Error("nvcc's dry run has an unknown line");
      plan.warnings.append(line) += '\n';
      continue;
    }
    line.remove_prefix(3);
    if (is_assignment(line)) {
      env = env.with(line.substr(0, line.find('=')), line.substr(line.find('=') + 1));
      continue;
    }
    if (starts_with_any(line, {"-- Filter Dependencies --", "rm "})) continue;

    Step step{.work_folder = work_folder, .source = source};
    step.command = {"", split_shell_command(line, env), driver.cwd, env};
    if (step.command.argv.empty()) throw Error("nvcc's dry run has an empty step");
    step.kind = kind_of_line(step.command.argv);
    if (any_starts_with(step.command.argv, {"--options-file", "-optf"})) {
      throw Error("a step of nvcc's dry run reads an options file");
    }
    step.target = target_of(step);
    find_files(step);
    plan.steps.push_back(std::move(step));
  }
  add_included_files(plan.steps);
  order_by_files(plan.steps);
  if (plan.steps.empty() || plan.steps.back().outputs.empty() ||
      plan.steps.back().outputs.front() != kStagedObject) {
    throw Error("nvcc's dry run does not end in the object");
  }
  return plan;
}

}  // namespace cubake
