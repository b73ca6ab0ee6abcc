#include "compiler/nvcc/split_link.h"

#include <fmt/format.h>

#include "compiler/nvcc/option_table.h"
#include "compiler/nvcc/options.h"
#include "support/files.h"

namespace cubake {

std::optional<SplitLink> split_nvcc_link(const Compile& compile, const std::string& folder) {
  if (compile.handling != Handling::kPassedThrough || compile.reason != kAlsoLinks ||
      compile.depfile)
    return {};
  Words options;
  Words link = compile.arguments;
  std::vector<size_t> sources;
  for (size_t i = 0; i < link.size(); ++i) {
    const NvccWord word = read_nvcc_word(link[i]);
    if (word.option == nullptr && !link[i].starts_with('-')) {
      if (is_one_of(extension_of(link[i]), {".cu", ".c", ".cc", ".cpp", ".cxx"}))
        sources.push_back(i);
      continue;
    }
    // Under `-x`, nvcc would take the objects for sources.
    if (word.option != nullptr && word.option->role == NvccRole::kLanguage) return {};
    options.push_back(link[i]);
    if (word.value_follows) options.push_back(link.at(++i));
  }
  if (sources.empty()) return {};
  SplitLink parts;
  for (const size_t i : sources) {
    const std::string object =
        join_path(folder, fmt::format("{}-{}.o", i, without_extension(base_name(link[i]))));
    parts.compiles.push_back(nvcc_with(compile, options + Words{"-c", link[i], "-o", object}));
    link[i] = object;
  }
  parts.link =
      nvcc_with(compile, compile.object.empty() ? link : link + Words{"-o", compile.object});
  return parts;
}

}  // namespace cubake
