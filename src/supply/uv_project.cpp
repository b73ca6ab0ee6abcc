#include "supply/uv_project.h"

#include "config/toml.h"
#include "support/files.h"
#include "support/process.h"
#include "toolchain/ask.h"

namespace cubake::supply {
namespace {

// A workspace has one lock and one environment, at its top.
std::string project_root(const RunningInstaller& installer) {
  const Words named = installer.values_of({"--project"});
  const std::string start = join_path(installer.folder, named.empty() ? "." : named.back());
  std::string nearest;
  for (std::string folder = real_path(start).value_or("/"); folder != "/";
       folder = folder_of(folder)) {
    if (!exists(folder + "/pyproject.toml")) continue;
    if (exists(folder + "/uv.lock") &&
        (nearest.empty() || contains(read_file(folder + "/pyproject.toml"), "workspace"))) {
      return folder;
    }
    if (nearest.empty()) nearest = folder;
  }
  return nearest;
}

}  // namespace

bool is_project_command(const RunningInstaller& installer) {
  const Words operands = installer.operands();
  if (!installer.is_uv || operands.empty() ||
      !is_one_of(operands[0], {"sync", "add", "run", "remove"}) ||
      any_starts_with(installer.command.argv, {"--script", "--isolated", "--no-project"})) {
    return false;
  }
  // A script that lists its own dependencies gets an environment of its own.
  const std::string& program = installer.program_to_run;
  const bool may_be_script = program.ends_with(".py") || installer.has("-s");
  return !contains(program, "://") &&
         !(may_be_script &&
           contains(try_read_file(join_path(installer.folder, program), 16 * kMiB).value_or(""),
                    "# /// script"));
}

std::string python_of_project(const RunningInstaller& installer) {
  const std::string own = installer.command.env.get(
      installer.has("--active") ? "VIRTUAL_ENV" : "UV_PROJECT_ENVIRONMENT");
  return join_path(project_root(installer), own.empty() ? ".venv" : own) + "/bin/python";
}

std::string locked_requirements(const RunningInstaller& installer) {
  Words argv = {"uv", "export", "--frozen", "--no-hashes", "--color=never"};
  for (const std::string name : {"--extra", "--no-extra", "--group", "--no-group", "--only-group",
                                 "--package", "--project"}) {
    for (const std::string& value : installer.values_of({name})) argv = argv + Words{name, value};
  }
  for (const char* name : {"--all-extras", "--all-groups", "--all-packages", "--no-dev",
                           "--only-dev", "--no-default-groups"}) {
    if (installer.has(name)) argv.emplace_back(name);
  }
  const Command& uv = installer.command;
  return run_captured({uv.program, argv, installer.folder, uv.env}, {.timeout = 60}).out;
}

Words index_of_locked_torch(const RunningInstaller& installer, std::string_view requirement) try {
  if (!is_project_command(installer)) return {};
  const std::string root = project_root(installer);
  const toml::table lock = toml::parse(try_read_file(root + "/uv.lock", 64 * kMiB).value_or(""));
  const toml::array* packages = lock["package"].as_array();
  if (packages == nullptr) return {};
  for (const toml::node& node : *packages) {
    const toml::node_view package(node);
    const std::string index = package["source"]["registry"].value_or(std::string());
    if (package["name"] == "torch" && !index.empty() &&
        package["version"] == text_after(requirement, "torch==", " ;")) {
      const std::string folder = join_path(root, index);
      if (contains(index, "://")) return {"--index", index};
      return {exists(folder + "/torch") ? "--index" : "--find-links", folder};
    }
  }
  return {};
} catch (const toml::parse_error&) {
  return {};
}

}  // namespace cubake::supply
