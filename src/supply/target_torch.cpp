#include "supply/target_torch.h"

#include "config/toml.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/units.h"

namespace cubake::supply {
namespace {

constexpr Bytes kLargestList = 64 * kMiB;

bool is_project_command(const RunningInstaller& installer) {
  return installer.is_uv && !installer.has("pip") && !installer.has("tool") &&
         !installer.has("--script") &&
         (installer.has("sync") || installer.has("add") || installer.has("run") ||
          installer.has("remove"));
}

// A workspace has one lock and one environment, at its top.
std::string project_root(const RunningInstaller& installer) {
  const Words named = installer.values_of({"--project"});
  const std::string start = join_path(installer.command.cwd, named.empty() ? "." : named.back());
  std::string nearest;
  for (std::string folder = real_path(start).value_or("/"); folder != "/";
       folder = folder_of(folder)) {
    if (!exists(folder + "/pyproject.toml")) continue;
    if (exists(folder + "/uv.lock") &&
        (nearest.empty() || contains(read_file(folder + "/pyproject.toml"), "workspace")))
      return folder;
    if (nearest.empty()) nearest = folder;
  }
  return nearest;
}

std::string python_of_uv(const RunningInstaller& installer) {
  const Command& uv = installer.command;
  if (is_project_command(installer)) {
    const std::string own =
        uv.env.get(installer.has("--active") ? "VIRTUAL_ENV" : "UV_PROJECT_ENVIRONMENT");
    return join_path(project_root(installer), own.empty() ? ".venv" : own) + "/bin/python";
  }
  if (!installer.has("pip") || (!installer.has("install") && !installer.has("sync"))) return "";
  Words argv =
      Words{"uv", "python", "find", "--no-project"} + installer.values_of({"--python", "-p"});
  if (installer.has("--system") || !uv.env.get("UV_SYSTEM_PYTHON").empty())
    argv.emplace_back("--system");
  return std::string(trim(run_captured({uv.program, argv, uv.cwd, uv.env}).out));
}

std::string torch_in_lock(const std::string& path) try {
  const toml::table lock = toml::parse(try_read_file(path, kLargestList).value_or(""));
  Words versions;
  if (const toml::array* packages = lock["package"].as_array()) {
    for (const toml::node& node : *packages) {
      const toml::node_view package(node);
      if (package["name"] == "torch")
        versions.push_back(package["version"].value_or(std::string()));
    }
  }
  // Several are for several platforms or extras, and only uv knows which it takes.
  return versions.size() == 1 ? "torch==" + versions.front() : "";
} catch (const toml::parse_error&) {
  return "";
}

}  // namespace

std::optional<Python> target_of(const RunningInstaller& installer) {
  if (!installer.values_of({"--target", "-t", "--prefix", "--root"}).empty()) return std::nullopt;
  const std::string program = installer.is_uv ? python_of_uv(installer) : installer.command.program;
  return program.empty() ? std::nullopt : examine_python(program, installer.command.env);
}

std::string requirement_on_torch(std::string_view line) {
  constexpr std::string_view kName = "torch";
  for (const std::string_view end : {" #", " --", "\\"}) line = line.substr(0, line.find(end));
  line = trim(line);
  const std::string lower = to_lower(line);
  const bool is_torch = lower == kName || (lower.starts_with(kName) &&
                                           contains(" =<>!~;[(@", lower.substr(kName.size(), 1)));
  return is_torch ? std::string(line) : "";
}

std::string torch_wanted_by(const RunningInstaller& installer) {
  Words lines = installer.command.argv;
  Words lists = installer.values_of({"-r", "--requirement", "--requirements"});
  const auto sync = std::ranges::find(installer.command.argv, "sync");
  if (installer.has("pip"))
    std::copy_if(sync, installer.command.argv.end(), std::back_inserter(lists),
                 [](auto& word) { return word.ends_with(".txt"); });
  for (const std::string& list : lists) {
    const std::string text =
        try_read_file(join_path(installer.command.cwd, list), kLargestList).value_or("");
    for (const std::string_view line : split(text, '\n')) lines.emplace_back(line);
  }
  for (const std::string& line : lines) {
    if (std::string requirement = requirement_on_torch(line); !requirement.empty())
      return requirement;
  }
  return is_project_command(installer) ? torch_in_lock(project_root(installer) + "/uv.lock") : "";
}

bool upgrades_torch(const RunningInstaller& installer) {
  const bool is_named = std::ranges::any_of(
      installer.command.argv, [](auto& word) { return !requirement_on_torch(word).empty(); });
  const bool reaches_it = is_named || !installer.has("--no-deps");
  // pip upgrades only what it is told to, and uv all that it can.
  const bool upgrades =
      (installer.has("-U") || installer.has("--upgrade")) && (is_named || installer.is_uv);
  return !is_project_command(installer) && reaches_it &&
         (upgrades || installer.has("--force-reinstall") || installer.has("--ignore-installed") ||
          (installer.is_uv && installer.has("--reinstall")));
}

}  // namespace cubake::supply
