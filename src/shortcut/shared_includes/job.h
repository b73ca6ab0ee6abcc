#pragma once

#include <map>
#include <optional>
#include <string>

#include "plan/step.h"

namespace cubake {

/// By name; each value is what followed `-D`.
using Macros = std::map<std::string, std::string>;

/// The plain `#include` lines that a source starts with.
struct SourceStart {
  Words headers;              ///< With their quotes or angle brackets.
  std::vector<size_t> lines;  ///< Of each, from 1.
  std::vector<size_t> ends;   ///< The offset of the line after each.
};

/// A `gcc -E` step, taken apart.
struct PreprocessJob {
  std::string family;  ///< A digest of the command without its macros, source name and output.
  Words flags;         ///< The command's other words, argv[0] first.
  Macros macros;
  std::string source;
  std::string output;
  SourceStart start;
};

/// Nothing if the step's command, or the directives of its source `text`, need a plain run.
std::optional<PreprocessJob> read_preprocess_job(const Step& step, std::string_view text);

}  // namespace cubake
