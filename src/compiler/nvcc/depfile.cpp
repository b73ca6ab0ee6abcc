#include "compiler/nvcc/depfile.h"

#include <unordered_set>

#include "plan/line_markers.h"
#include "support/files.h"

namespace cubake {
namespace {

// The source, then each header in the order of its first inclusion in any pass.
Words included_files(const Plan& plan, bool system_headers) {
  Words files;
  std::unordered_set<std::string> seen;
  for (const Step& step : plan.steps) {
    if (step.kind != StepKind::kPreprocess || step.outputs.empty()) continue;
    const std::string text = read_file(join_path(step.work_folder, step.outputs.front()));
    for_each_line_marker(text, [&](const LineMarker& marker) {
      if (!files.empty() && (!marker.enters || (marker.system && !system_headers))) return;
      if (marker.quoted.starts_with('<')) return;  // clang enters <built-in>.
      if (seen.emplace(marker.quoted).second) files.push_back(marker.path());
    });
  }
  return files;
}

}  // namespace

std::string nvcc_depfile(const Compile& compile, const Plan& plan) {
  const Depfile depfile = compile.depfile.value_or(Depfile{});
  Words files = included_files(plan, depfile.system_headers);
  // nvcc escapes spaces and nothing else, and leaves the target as it is.
  for (std::string& file : files) file = replace_all(file, " ", "\\ ");
  std::string text = depfile.target + " : " + join(files, " \\\n    ") + '\n';
  for (size_t i = 1; depfile.phony_targets && i < files.size(); ++i) {
    text += '\n' + files[i] + ":\n";
  }
  return text;
}

}  // namespace cubake
