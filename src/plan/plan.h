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
/// What its kernels need of the GPU. The cache keeps it with the object, for the report.
constexpr std::string_view kKernelList = "cubake-kernels";
constexpr std::string_view kReferenceObject = "cubake-reference.o";

struct Plan {
  std::vector<Step> steps;    ///< In the order in which the plain command runs them.
  std::string warnings;       ///< What the driver itself printed.
  bool runs_wrapper = false;  ///< One of the tools that the driver calls is not a known one.
  /// The plain driver. It writes kReferenceObject, and with `--keep` also
  /// the steps' own files.
  Command reference;
};

/// `arguments`, with the object written to `object`, and the depfile, if there is one, beside it.
Words writing_to(const Words& arguments, const Compile& compile, const std::string& object);

/// Makes steps wait for each other wherever one writes a file that another reads or writes.
void order_by_files(std::vector<Step>& steps);

/// An option that cubake takes for harmless may name a file after the object, or record that name.
/// Throws Error if the steps have done so, since the name was not the real one.
void refuse_use_of_staged_name(const std::string& work_folder);

}  // namespace cubake
