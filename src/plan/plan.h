#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "plan/compile.h"
#include "plan/step.h"

namespace cubake {

/// The names, in the work folder, under which a command's results wait to be handed over.
constexpr std::string_view kStagedObject = "cubake-output.o";
constexpr std::string_view kStagedDepfile = "cubake-output.d";
constexpr std::string_view kReferenceObject = "cubake-reference.o";

struct Plan {
  std::vector<Step> steps;    ///< In the order in which the plain command runs them.
  std::string warnings;       ///< What the driver itself printed.
  bool runs_wrapper = false;  ///< One of the tools that nvcc calls is not a known one.
  /// The plain driver. It writes kReferenceObject, and with `--keep` also
  /// the steps' own files.
  Command reference;
};

/// Splits a planned compile into steps; for nvcc this makes a dry run. Throws Error with the reason
/// if the command has to be passed through after all. With a `seed`, the steps and the reference
/// agree on names that would be random.
Plan make_plan(const Compile& compile, const std::string& work_folder,
               const std::string& seed = "");

/// An option that cubake takes for harmless may name a file after the object, or record that name.
/// Throws Error if the steps have done so, since the name was not the real one.
void refuse_use_of_staged_name(const std::string& work_folder);

/// nvcc's depfile, from the line markers in what the preprocess steps wrote. gcc writes its own.
std::string nvcc_depfile(const Compile& compile, const Plan& plan);

/// Whether the depfile starts with the object's name as it is spelled, so that one entry can serve
/// commands that differ only in `-o`.
bool depfile_names_object(const Compile& compile);

}  // namespace cubake
