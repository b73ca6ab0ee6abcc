#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/command.h"

namespace cubake {

enum class StepKind : std::uint8_t {
  kPreprocess,     ///< nvcc's `gcc -E`, for the host or for one target. Writes a `.ii` file.
  kFrontEnd,       ///< cudafe++
  kDeviceCompile,  ///< cicc
  kAssemble,       ///< ptxas
  kBundle,         ///< fatbinary
  kHostCompile,    ///< nvcc's `gcc -c` of what cudafe++ wrote.
  kCompile,        ///< A gcc or clang command that compiles one C or C++ source.
  kAddRecipe,      ///< Under `--lazy`, cubake adds the recipe to the host's object.
  kVerifyKernels,  ///< Under `--lazy --verify`, cubake compares the kernels of one target.
  kWhole,          ///< A command that is not understood, run as it is.
};

/// As reports show it, such as "preprocess", "cicc" or "host".
std::string_view name_of(StepKind kind);

/// One run of one tool. It runs in the folder of the command that it is part of, so that relative
/// paths keep their meaning, and names its files in `work_folder` by absolute path.
struct Step {
  StepKind kind = StepKind::kWhole;
  Command command;
  std::string work_folder;    ///< Private to the command, and different in every run.
  Words inputs;               ///< Names in `work_folder` that it reads, on its command line or not.
  Words outputs;              ///< Names in `work_folder` that it writes. The main one is first.
  std::vector<size_t> after;  ///< The earlier steps of its plan that it waits for.
  std::string source;         ///< The command's source file, as the command spells it.
  std::string target;         ///< "compute_80" or "sm_80"; empty on the host's side.
};

/// The same step with its files in another folder. No file is touched.
Step in_work_folder(Step step, const std::string& folder);

/// Whether the step is a run of gcc or clang, and so finds files by itself.
bool runs_host_compiler(const Step& step);

/// Whether cubake itself does the step's work, and so says what it has read.
bool is_own_work(const Step& step);

/// Whether steps of this tool, named as by `name_of`, are worth sending to another machine.
bool is_heavy_tool(std::string_view tool);

/// In a step's note, this tells the report that the step used a kept header.
constexpr std::string_view kKeptHeaderNote = "an earlier build left its precompiled header";

}  // namespace cubake
