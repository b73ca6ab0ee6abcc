#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "doctor/checks.h"
#include "support/files.h"

namespace cubake::doctor {
namespace {

// The hook's wheel_label.py writes the file. Empty if the package has none.
std::string options_behind(const std::string& dist_info) {
  const std::string text = try_read_file(dist_info + "/cubake.json", 4096).value_or("");
  const nlohmann::json label = nlohmann::json::parse(text, nullptr, false);
  Words options;
  if (label.contains("arch") && label["arch"].is_string() &&
      !label["arch"].get<std::string>().empty()) {
    options = {"--arch", label["arch"].get<std::string>()};
  }
  if (label.contains("lazy") && label["lazy"] == true) options.emplace_back("--lazy");
  return shell_join(options);
}

}  // namespace

Checks check_packages(const Survey& survey) {
  if (!survey.python) return {};
  Words names = list_folder(survey.python->site_packages);
  std::ranges::sort(names);
  Checks checks;
  for (const std::string& name : names) {
    if (!name.ends_with(".dist-info")) continue;
    const std::string options = options_behind(join_path(survey.python->site_packages, name));
    if (options.empty()) continue;
    checks.push_back(
        {"package", Verdict::kOk,
         printable(fmt::format("{} was built with {}", without_extension(name), options))});
  }
  return checks;
}

}  // namespace cubake::doctor
