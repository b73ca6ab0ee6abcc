#pragma once
// Reads the caller's own files before a build, for the packages whose flags it needs. It ignores
// `#if`, and has no say in whether a library is still right.

#include <set>
#include <string>

#include "support/text.h"

namespace cubake::load {

struct Include {
  std::string name;
  bool is_quoted = false;
};

struct Mentions {
  std::vector<Include> includes;      ///< Those that `__has_include` asks about too.
  bool has_computed_include = false;  ///< A macro names its header.
  /// Each namespace of a TORCH_LIBRARY, and whether it is that of a fragment.
  std::set<std::pair<std::string, bool>> namespaces;
};

Mentions mentions_in(std::string_view source);

struct Scan {
  /// Those whose headers are included, or may be through a macro, and are not in the caller's own
  /// folders.
  std::set<std::string> packages;
  std::set<std::pair<std::string, bool>> namespaces;
};

/// Follows the includes of `sources` through `folders`.
Scan scan(Words sources, const Words& folders);

}  // namespace cubake::load
