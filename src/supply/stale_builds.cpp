#include "supply/stale_builds.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <map>
#include <set>

#include "expiry/expiry.h"
#include "supply/requirement_files.h"
#include "supply/target_torch.h"
#include "supply/uv_project.h"
#include "supply/wheel_history.h"
#include "support/error.h"
#include "support/file_identity.h"
#include "support/files.h"

namespace cubake::supply {
namespace {

std::string normal_name(std::string_view name) {
  return to_lower(replace_all(replace_all(name, "-", "_"), ".", "_"));
}

// The hook's build_notes.py adds a package and a version of torch, each ended by a NUL. A "?"
// before the version means that the build had that torch but may not have used it.
std::map<std::string, std::string> take_notes(const std::string& path) {
  const std::string text = try_read_file(path).value_or("");
  remove_tree(path);
  const auto fields = split(text, '\0');
  std::map<std::string, std::string> versions;
  for (size_t i = 0; i + 2 < fields.size(); i += 2) {
    const std::string name = normal_name(fields[i]);
    if (fields[i + 1].starts_with('?')) {
      versions.emplace(name, fields[i + 1].substr(1));
    } else {
      versions[name] = fields[i + 1];
    }
  }
  return versions;
}

bool has_changed_since(std::int64_t time_ns, const std::string& path) {
  struct stat info {};
  return ::stat(path.c_str(), &info) == 0 && to_nanoseconds(info.st_ctim) >= time_ns;
}

Words installed_packages(const Python& python) {
  Words folders;
  for (const std::string& site : std::set{python.site_packages, python.user_site_packages}) {
    for (const std::string& name : list_folder(site)) {
      if (name.ends_with(".dist-info")) folders.push_back(join_path(site, name));
    }
  }
  return folders;
}

// Returns those that the installer can be made to build again.
Words find_stale(const RunningInstaller& installer, const Python& python, const std::string& torch,
                 const std::map<std::string, std::string>& built, std::int64_t started_ns) {
  const WheelHistory history(installer.command.env);
  Words stale;
  for (const std::string& folder : installed_packages(python)) {
    const std::string name = normal_name(split(base_name(folder), '-').front());
    // An installer also builds packages that it then does not choose.
    const bool is_new = has_changed_since(started_ns, folder);
    const Words versions = is_new && built.contains(name) ? history.add(folder, built.at(name))
                                                          : history.versions_of(folder);
    if (versions.empty() || has_word(versions, torch)) continue;
    const bool is_in_reach = is_new || (is_project_command(installer) && !installer.has("run") &&
                                        !installer.has("--no-sync"));
    complain(fmt::format(
        "{} was built for torch {}, but torch {} is installed, so {}", name, versions.back(), torch,
        is_in_reach ? "it has to be built again" : "uninstall it and install it again"));
    if (is_in_reach) stale.push_back(name);
  }
  return stale;
}

Command uv_again(Command uv, const Words& packages, bool runs_program) {
  Words options;
  for (const std::string& package : packages) options.push_back("--reinstall-package=" + package);
  uv.argv.insert(std::ranges::find(uv.argv, "--"), options.begin(), options.end());
  // A Python, so that the hook checks this run too.
  if (runs_program) uv.argv = uv.argv + Words{"python", "-c", ""};
  // It would now fail, for what it has removed already.
  if (const auto remove = std::ranges::find(uv.argv, "remove"); remove != uv.argv.end()) {
    uv.argv = Words(uv.argv.begin(), remove) + Words{"sync", "--inexact"} + options;
  }
  return uv;
}

// pip cannot be told to reinstall only some of what it installs.
std::vector<Command> pip_again(Command pip, const Words& packages) {
  Command uninstall = pip;
  uninstall.argv.erase(std::ranges::find(uninstall.argv, "install"), uninstall.argv.end());
  uninstall.argv = uninstall.argv + Words{"uninstall", "--quiet", "--yes"} + packages;
  if (has_word(pip.argv, "--break-system-packages"))
    uninstall.argv.emplace_back("--break-system-packages");
  // The first run's report is the whole one.
  if (any_starts_with(pip.argv, {"--report"})) pip.argv.emplace_back("--report=/dev/null");
  return {uninstall, pip};
}

}  // namespace

std::vector<Command> commands_for_stale_builds(const RunningInstaller& installer,
                                               const std::string& notes, std::int64_t started_ns,
                                               bool is_second_run) {
  const std::map<std::string, std::string> built = take_notes(notes);
  if ((built.empty() && WheelHistory(installer.command.env).is_empty()) ||
      installer.has("--dry-run"))
    return {};
  const std::optional<Python> python = target_of(installer);
  if (!python || !python->torch) return {};
  const Words stale = find_stale(installer, *python, python->torch->version, built, started_ns);
  if (stale.empty()) return {};
  if (is_second_run) {
    complain("the installer did not build it for this torch; it may take a ready-made wheel");
    return {};
  }
  if (read_requirement_files(installer).has_stream) {
    throw Error("the requirements came from a stream, so uninstall " + join(stale, " and ") +
                " and run the command again");
  }
  Command again = installer.command;
  again.env = without_wheel_caches(again, "torch " + python->torch->version);
  return installer.is_uv ? std::vector{uv_again(again, stale, !installer.program_to_run.empty())}
                         : pip_again(again, stale);
}

}  // namespace cubake::supply
