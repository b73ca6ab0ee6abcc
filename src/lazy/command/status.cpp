#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "gpu/kernel_names.h"
#include "lazy/command/commands.h"
#include "lazy/command/target_files.h"
#include "support/fd.h"

namespace cubake::lazy {
namespace {

/// A kernel counts if it is there for any of its targets.
struct Counts {
  size_t kernels = 0;
  size_t compiled = 0;  ///< In the file or in the cache.
  size_t stored = 0;    ///< In the file.
  size_t used = 0;
};

struct Status {
  Counts total;
  CountsByGpu stored;
  std::set<std::string> targets;
  std::set<std::string> toolkits;
  nlohmann::json files = nlohmann::json::array();
  nlohmann::json whole_file = nlohmann::json::array();  ///< Kernels that cannot be compiled alone.
};

void add_recipe(const Library& library, const Recipe& recipe, KernelCache& cache, Status& status) {
  const auto on_any_image = [&](const std::string& kernel, const auto& holds) {
    for (size_t image = 0; image < recipe.images.size(); ++image) {
      if (holds(Unit{&recipe, image, kernel})) return true;
    }
    return false;
  };
  std::string why_whole_file;
  const auto is_stored = [&](const Unit& unit) { return library.has_stored(unit); };
  const auto is_cached = [&](const Unit& unit) {
    const std::optional<UnitCode> code = cache.find(unit);
    if (code && code->fatbin.empty()) why_whole_file = code->why_whole_file;
    return code && !code->fatbin.empty();
  };
  const bool is_all_stored = on_any_image("", is_stored);
  const bool is_all_compiled = is_all_stored || on_any_image("", is_cached);
  Counts counts{.kernels = recipe.kernels.size()};
  for (const Kernel& kernel : recipe.kernels) {
    why_whole_file.clear();
    const bool stored = is_all_stored || on_any_image(kernel.name, is_stored);
    counts.stored += stored ? 1 : 0;
    counts.compiled += on_any_image(kernel.name, is_cached) || stored || is_all_compiled ? 1 : 0;
    counts.used += cache.was_used(recipe, kernel.name) ? 1 : 0;
    if (!why_whole_file.empty()) {
      status.whole_file.push_back({{"source", recipe.source},
                                   {"kernel", short_name_of(kernel.name)},
                                   {"reason", why_whole_file}});
    }
  }
  for (size_t Counts::*count :
       {&Counts::kernels, &Counts::compiled, &Counts::stored, &Counts::used}) {
    status.total.*count += counts.*count;
  }
  for (const ImageRecipe& image : recipe.images) {
    status.targets.insert((image.assemble ? "sm_" : "compute_") + nvcc_spelling(image.image.code));
  }
  status.toolkits.insert(recipe.toolkit.version);
  status.files.push_back(
      {{"source", recipe.source}, {"kernels", counts.kernels}, {"compiled", counts.compiled}});
}

std::string as_text(const std::string& target, const Status& status) {
  if (status.files.empty()) return printable(target) + " has no lazy kernels.\n";
  const Counts& total = status.total;
  std::string text = fmt::format(
      "{} has {} in {}, for {}, from CUDA {}.\n"
      "  launched here  {}\n  compiled       {}\n  stored in it   {}{}\n",
      printable(target), counted(total.kernels, "lazy kernel"),
      counted(status.files.size(), "source file"),
      join({status.targets.begin(), status.targets.end()}, " "),
      printable(join({status.toolkits.begin(), status.toolkits.end()}, " and ")), total.used,
      total.compiled, total.stored,
      status.stored.empty() ? "" : " (" + describe_counts(status.stored) + ")");
  std::set<std::string> lines;
  for (const nlohmann::json& item : status.whole_file) {
    lines.insert(fmt::format("{} is compiled with all of {}: {}.",
                             item["kernel"].get<std::string>(), item["source"].get<std::string>(),
                             item["reason"].get<std::string>()));
  }
  for (const std::string& line : lines) text += printable(line) + '\n';
  return text;
}

}  // namespace

int status_command(const Settings& settings, const std::string& target, bool as_json) {
  const Environment env = Environment::current();
  const TargetFiles files(target, env);
  KernelCache cache(settings, env);
  Status status;
  Words libraries;
  for (const Library& library : files.libraries()) {
    libraries.push_back(files.name_of(library));
    for (const Recipe& recipe : library.recipes) add_recipe(library, recipe, cache, status);
    library.count_stored(status.stored);
  }
  std::map<std::string, size_t> stored_for;
  for (const auto& [gpu, count] : status.stored) stored_for[format_target_list({gpu})] = count;
  const nlohmann::json report = {{"version", 1},
                                 {"kernels", status.total.kernels},
                                 {"compiled", status.total.compiled},
                                 {"stored", status.total.stored},
                                 {"stored_for", stored_for},
                                 {"used", status.total.used},
                                 {"targets", status.targets},
                                 {"toolkits", status.toolkits},
                                 {"libraries", libraries},
                                 {"files", status.files},
                                 {"whole_file", status.whole_file}};
  const std::string text =
      as_json ? report.dump(2, ' ', true, nlohmann::json::error_handler_t::replace) + '\n'
              : as_text(target, status);
  return write_all(STDOUT_FILENO, text) ? 0 : 1;
}

}  // namespace cubake::lazy
