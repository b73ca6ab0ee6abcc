#pragma once
// All that the checks of the toolchain go by.

#include "config/settings.h"
#include "doctor/driver.h"
#include "toolchain/toolkits.h"

namespace cubake::doctor {

struct HostCompiler {
  std::string program;  ///< As a build would name it.
  std::string version;  ///< Empty if it does not answer.
  bool is_clang = false;
};

/// Each trial's outcome is its first error; empty if it worked or was not made.
struct Survey {
  std::optional<Python> python;
  std::optional<Torch> torch;
  ToolkitChoice choice;
  std::vector<Toolkit> toolkits;
  bool will_fetch = false;         ///< None fits torch, and a build may fetch one.
  std::optional<Toolkit> toolkit;  ///< The chosen one, if it is one.
  Words nvcc_targets;              ///< "80", "90"; empty if unknown.
  HostCompiler cxx;
  HostCompiler nvcc_host;
  Driver driver;
  bool made_trials = false;
  std::string cxx_error;
  std::string kernel_error;
  std::string cudart_error;
};

/// Asks the tools, side by side, and has them make tiny outputs in a folder under `scratch`, unless
/// that is empty. If a torch build would select another toolkit, `env` is changed in the same way.
Survey take_survey(const Settings& settings, Environment& env, const std::string& scratch);

}  // namespace cubake::doctor
