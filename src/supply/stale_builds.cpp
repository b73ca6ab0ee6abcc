#include "supply/stale_builds.h"

#include <fmt/format.h>

#include <set>

#include "supply/running_installer.h"
#include "support/error.h"
#include "support/files.h"
#include "toolchain/python.h"

namespace cubake::supply {
namespace {

std::string normal_name(std::string_view name) {
  return to_lower(replace_all(replace_all(name, "-", "_"), ".", "_"));
}

// An installer also builds packages that it then does not choose.
bool is_installed(std::string_view package, const Python& python) {
  return std::ranges::any_of(list_folder(python.site_packages), [&](const std::string& name) {
    return name.ends_with(".dist-info") &&
           normal_name(name.substr(0, name.find('-'))) == normal_name(package);
  });
}

}  // namespace

Words words_to_rebuild(const std::string& launch_folder, const Command& launched) {
  std::set<std::string> stale;
  for (const std::string& name : list_folder(launch_folder)) {
    if (!name.starts_with("built-with-torch-")) continue;
    // The hook's target_torch.py writes the Python, the version and the package.
    const std::string text = read_file(join_path(launch_folder, name));
    const auto fields = split_fields(text, {"\0", 1});
    const auto python =
        fields.size() == 3 ? examine_python(std::string(fields[0]), launched.env) : std::nullopt;
    if (!python || !python->torch || python->torch->version == fields[1] ||
        !is_installed(fields[2], *python) || !stale.emplace(fields[2]).second)
      continue;
    complain(fmt::format(
        "{} was built for torch {}, but torch {} is installed now, so it has to be built again",
        fields[2], fields[1], python->torch->version));
  }
  const std::optional<RunningInstaller> installer = as_installer(launched);
  Words words;
  if (stale.empty() || !installer || installer->has("run") || installer->has("--dry-run"))
    return words;
  if (!installer->is_uv) words = {"--force-reinstall", "--no-deps", "--no-cache-dir"};
  for (const std::string& package : stale)
    words.push_back(installer->is_uv ? "--reinstall-package=" + package : package);
  return words;
}

}  // namespace cubake::supply
