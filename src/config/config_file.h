#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cubake {

/// The keys of a TOML file with their values as text; a list is joined by spaces.
using ConfigEntries = std::vector<std::pair<std::string, std::string>>;

/// Throws Error, naming `path` and the line, if the text is not TOML or is past a limit.
ConfigEntries parse_config(std::string_view text, const std::string& path);
/// A missing file has no entries.
ConfigEntries read_config_file(const std::string& path);

/// Those of `[tool.cubake]` in a pyproject.toml.
ConfigEntries read_project_table(const std::string& path);

}  // namespace cubake
