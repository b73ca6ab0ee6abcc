#pragma once
// The files of requirements and constraints that an installer was given, and those that they name.

#include "supply/running_installer.h"

namespace cubake::supply {

struct RequirementFiles {
  Words requirements;       ///< And constraints, each without its comment and options.
  Words index_lines;        ///< The options that say where packages come from, with absolute paths.
  bool has_stream = false;  ///< One of them can be read only once, so it was not read.
};

RequirementFiles read_requirement_files(const RunningInstaller& installer);

}  // namespace cubake::supply
