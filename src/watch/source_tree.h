#pragma once
// A build tool leaves out the compiles that are up to date, so their inputs are not known. The
// sources that lie around stand in for them.

#include <string>

#include "support/text.h"

namespace cubake::watch {

struct SourceTree {
  Words sources;  ///< With the headers.
  bool has_objects = false;
};

/// Looks below `folder`, and below the sources' folder if this is a build folder of CMake. It skips
/// hidden folders and Python environments, and stops after 100,000 names.
SourceTree scan_source_tree(const std::string& folder);

}  // namespace cubake::watch
