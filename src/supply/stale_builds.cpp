#include "supply/stale_builds.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <map>
#include <set>

#include "expiry/expiry.h"
#include "supply/target_torch.h"
#include "supply/wheel_history.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake::supply {
namespace {

std::string normal_name(std::string_view name) {
  return to_lower(replace_all(replace_all(name, "-", "_"), ".", "_"));
}

// The hook's build_notes.py adds a package and a version of torch, each ended by a NUL.
std::map<std::string, std::string> take_notes(const std::string& path) {
  const std::string text = try_read_file(path).value_or("");
  remove_tree(path);
  const auto fields = split(text, '\0');
  std::map<std::string, std::string> versions;
  for (size_t i = 0; i + 2 < fields.size(); i += 2)
    versions[normal_name(fields[i])] = fields[i + 1];
  return versions;
}

bool has_changed_since(timespec time, const std::string& path) {
  struct stat info {};
  return ::stat(path.c_str(), &info) == 0 && std::pair(info.st_ctim.tv_sec, info.st_ctim.tv_nsec) >=
                                                 std::pair(time.tv_sec, time.tv_nsec);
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

}  // namespace

StaleBuilds::StaleBuilds(RunningInstaller installer, std::string notes)
    : installer_(std::move(installer)), notes_(std::move(notes)) {
  ::clock_gettime(CLOCK_REALTIME_COARSE, &started_);  // The clock that dates files.
}

Words StaleBuilds::find() {
  const std::map<std::string, std::string> built = take_notes(notes_);
  const WheelHistory history(installer_.command.env);
  if ((built.empty() && history.is_empty()) || installer_.has("--dry-run")) return {};
  const std::optional<Python> python = target_of(installer_);
  if (!python || !python->torch) return {};
  torch_ = python->torch->version;

  Words stale;
  for (const std::string& folder : installed_packages(*python)) {
    const std::string name = normal_name(split(base_name(folder), '-').front());
    // An installer also builds packages that it then does not choose.
    const bool is_new = has_changed_since(started_, folder);
    Words versions;
    if (is_new && built.contains(name)) {
      versions = {built.at(name)};
      history.add(folder, versions.front());
    } else {
      versions = history.versions_of(folder);
    }
    if (versions.empty() || has_word(versions, torch_)) continue;
    complain(fmt::format(
        "{} was built for torch {}, but torch {} is installed, so {}", name, versions.back(),
        torch_, is_new ? "it has to be built again" : "uninstall it and install it again"));
    if (is_new) stale.push_back(name);
  }
  return stale;
}

std::vector<Command> StaleBuilds::commands_to_rebuild(const Words& packages) const {
  Command again = installer_.command;
  again.env = without_wheel_caches(again, "torch " + torch_);
  Words& argv = again.argv;
  if (installer_.is_uv) {
    Words options;
    for (const std::string& package : packages) options.push_back("--reinstall-package=" + package);
    argv.insert(std::ranges::find(argv, "--"), options.begin(), options.end());
    if (installer_.has("run")) argv.emplace_back("true");
    return {again};
  }
  // pip cannot be told to reinstall only some of what it installs.
  Command uninstall = installer_.command;
  uninstall.argv.erase(std::ranges::find(uninstall.argv, "install"), uninstall.argv.end());
  uninstall.argv = uninstall.argv + Words{"uninstall", "--quiet", "--yes"} + packages;
  if (installer_.has("--break-system-packages"))
    uninstall.argv.emplace_back("--break-system-packages");
  return {uninstall, again};
}

}  // namespace cubake::supply
