#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "doctor/checks.h"
#include "lazy/command/library.h"
#include "lazy/command/target_files.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake::doctor {
namespace {

// The hook's wheel_label.py writes the file. Empty unless the package was built with `--arch`.
std::string describe_label(const std::string& dist_info) {
  const std::string text = try_read_file(dist_info + "/cubake.json", 4096).value_or("");
  const nlohmann::json label = nlohmann::json::parse(text, nullptr, false);
  if (!label.contains("arch") || !label["arch"].is_string()) return "";
  const std::string arch = label["arch"];
  return arch.empty() ? "" : "was built with " + shell_join({"--arch", arch});
}

bool is_editable(const std::string& dist_info) {
  const std::string text = try_read_file(dist_info + "/direct_url.json", kMiB).value_or("");
  const nlohmann::json origin = nlohmann::json::parse(text, nullptr, false);
  const nlohmann::json::json_pointer editable("/dir_info/editable");
  return origin.is_object() && origin.contains(editable) && origin[editable] == true;
}

// Only the libraries can tell, since any build system makes them and `finish` changes them.
std::string describe_lazy_kernels(const std::string& dist_info, const std::string& python,
                                  const Environment& env) {
  const std::string record = try_read_file(dist_info + "/RECORD", 64 * kMiB).value_or("");
  size_t kernels = 0;
  lazy::CountsByGpu stored;
  const auto count = [&](const lazy::Library& library) {
    for (const lazy::Recipe& recipe : library.recipes) kernels += recipe.kernels.size();
    library.count_stored(stored);
  };
  for (const std::string_view line : split(record, '\n')) {
    const std::string_view name = line.substr(0, line.find(','));
    if (!name.ends_with(".so") && !contains(base_name(name), ".so.")) continue;
    try {
      count(lazy::Library(join_path(folder_of(dist_info), name)));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): such a name may be any file's.
    }
  }
  // Such an install lists none of the files in its source folder, so Python has to find them.
  if (kernels == 0 && is_editable(dist_info)) {
    const std::string_view name = base_name(dist_info);
    try {
      const lazy::TargetFiles files(python, std::string(name.substr(0, name.find('-'))), env);
      std::ranges::for_each(files.libraries(), count);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its folder may be gone or damaged.
    }
  }
  if (kernels == 0) return "";
  return fmt::format(
      "has {}, {}", counted(kernels, "lazy kernel"),
      stored.empty() ? "none of them stored in it" : "and stores " + lazy::describe_counts(stored));
}

}  // namespace

Checks check_packages(const Survey& survey, const Environment& env) {
  if (!survey.python) return {};
  Words names = list_folder(survey.python->site_packages);
  std::ranges::sort(names);
  Checks checks;
  for (const std::string& name : names) {
    if (!name.ends_with(".dist-info")) continue;
    const std::string dist_info = join_path(survey.python->site_packages, name);
    for (const std::string& fact :
         {describe_label(dist_info),
          describe_lazy_kernels(dist_info, survey.python->program, env)}) {
      if (fact.empty()) continue;
      checks.push_back({"package", Verdict::kOk,
                        printable(fmt::format("{} {}", without_extension(name), fact))});
    }
  }
  return checks;
}

}  // namespace cubake::doctor
