#include "compiler/nvcc/nvcc.h"

#include <fmt/format.h>

#include "compiler/nvcc/accesses.h"
#include "compiler/nvcc/depfile.h"
#include "compiler/nvcc/device_link.h"
#include "compiler/nvcc/dry_run.h"
#include "compiler/nvcc/for_clang.h"
#include "compiler/nvcc/options.h"
#include "compiler/nvcc/plan.h"
#include "compiler/nvcc/split_link.h"
#include "compiler/nvcc/target_order.h"
#include "compiler/nvcc/targets.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace cubake {
namespace {

constexpr std::string_view kSourcePathOption = "--orig_src_path_name";

std::string random_name_of(const Step& step) {
  for (const std::string& name : step.outputs) {
    if (!name.ends_with(".module_id")) continue;
    // A random module id ends with a hash of the time, and the process's id.
    const std::string id = try_read_file(join_path(step.work_folder, name)).value_or("");
    const auto parts = split(trim(id), '_');
    if (parts.size() > 2 && parts.end()[-2].size() <= 8 && parse_number<unsigned>(parts.back()) &&
        parts.end()[-2].find_first_not_of("0123456789abcdef") == std::string_view::npos) {
      return fmt::format("_{}_{}", parts.end()[-2], parts.back());
    }
  }
  return "";
}

class Nvcc : public Compiler {
 public:
  Nvcc()
      : Compiler({.names = {"nvcc"},
                  .signature = "nvcc.profile",
                  .splits_into_steps = true,
                  .targets_gpus = true,
                  .can_defer_kernels = true,
                  .records_source_path = true}) {}

  void read_options(Compile& compile) const override { read_nvcc_options(compile); }
  std::unique_ptr<TargetOptions> read_targets(const Command& command) const override {
    return std::make_unique<NvccTargets>(command, [&] { return gpus_known_to(command); });
  }
  std::optional<SplitLink> split_link(const Compile& compile,
                                      const std::string& folder) const override {
    return split_nvcc_link(compile, folder);
  }
  Words arguments_for_clang(const Compile& compile, std::string_view source) const override {
    return nvcc_arguments_for_clang(compile, source);
  }

  Plan plan(const Compile& compile, const std::string& work_folder,
            const std::string& seed) const override {
    return plan_nvcc(compile, work_folder, seed);
  }
  std::optional<std::string> make_depfile(const Compile& compile, const Plan& plan) const override {
    return nvcc_depfile(compile, plan);
  }

  Outcome driver_outcome(const Step& step, Outcome outcome) const override {
    if (outcome.status.signal == 0 || step.kind == StepKind::kCompile) return outcome;
    outcome.err += fmt::format("nvcc error   : '{}' died due to signal {}\n",
                               base_name(step.command.program), outcome.status.signal);
    outcome.status = {outcome.status.shell_code()};
    return outcome;
  }

  std::string random_name(const std::vector<Step>& steps) const override {
    for (const Step& step : steps) {
      if (std::string name = random_name_of(step); !name.empty()) return name;
    }
    return "";
  }

  std::string targets_from_machine(const Compile& compile) const override {
    const auto is_native = [](const std::string& word) {
      return is_one_of(word, {"native", "-arch=native", "--gpu-architecture=native"});
    };
    if (std::ranges::none_of(compile.arguments, is_native)) return "";
    const Outcome steps = run_captured(nvcc_with(compile, compile.arguments + Words{"--dryrun"}),
                                       {.timeout = kDryRunTimeout});
    if (!steps.status.ok()) throw Error("nvcc's dry run failed");
    // Without a GPU, nvcc warns and takes its default.
    std::string targets = contains(steps.err, " warning ") ? "warns" : "";
    for (const std::string_view word : split_fields(steps.err, " =\"\n")) {
      if (starts_with_any(word, {"compute_", "sm_"})) targets.append(" ").append(word);
    }
    if (!contains(targets, "_")) throw Error("its targets depend on this machine's GPUs");
    return targets;
  }
  void check_cacheable(const Step& step) const override {
    if (any_starts_with(step.command.argv, {"-show-src"}))
      throw Error("it quotes from the sources");
  }

  Accesses driver_accesses(const Compile& compile) const override {
    return accesses_of_nvcc(compile);
  }
  Accesses tool_accesses(const Step& step) const override { return accesses_of_nvidia_tool(step); }
  Accesses link_accesses(const Compile& link, Accesses watched) const override {
    return accesses_of_device_link(link, std::move(watched));
  }

  std::optional<SortedTargets> sort_targets(const Compile& compile) const override {
    return sort_gencodes(compile.arguments);
  }
  bool is_free_of_target_order(const std::vector<Step>& steps) const override {
    return stubs_agree(steps);
  }

  void rename_source(Step& step, const Rename& rename) const override {
    constexpr std::string_view kIdent = "--ident=";
    Words& argv = step.command.argv;
    for (size_t i = 1; i < argv.size(); ++i) {
      if (is_one_of(argv[i - 1], {"--orig_src_file_name", kSourcePathOption})) {
        argv[i] = rename(argv[i]);
      } else if (argv[i].starts_with(kIdent)) {
        argv[i] = std::string(kIdent) + rename(argv[i].substr(kIdent.size()));
      }
    }
  }

  std::optional<size_t> private_name_argument(const Step& step) const override {
    const Words& argv = step.command.argv;
    const size_t index = std::ranges::find(argv, kSourcePathOption) - argv.begin() + 1;
    return index < argv.size() ? std::optional(index) : std::nullopt;
  }
};

}  // namespace

// It is never destroyed, because a thread may still use it while the process exits.
const Compiler& nvcc_compiler() {
  static const Compiler* const compiler = new Nvcc;
  return *compiler;
}

}  // namespace cubake
