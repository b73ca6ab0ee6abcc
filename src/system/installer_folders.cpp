#include "system/installer_folders.h"

#include <algorithm>

#include "support/files.h"
#include "support/text.h"

namespace cubake {
namespace {

// As Python's tempfile makes them: the prefix, then eight random characters.
bool is_temporary(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  constexpr size_t kRandomCharacters = 8;
  return name.size() > kRandomCharacters &&
         is_one_of(name.substr(0, name.size() - kRandomCharacters), prefixes);
}

}  // namespace

bool is_unpacked_package(const std::string& folder) {
  const std::string parent = folder_of(folder);
  const std::string_view name = base_name(folder);
  if (is_temporary(name, {"pip-req-build-"}) ||
      is_temporary(base_name(parent),
                   {"pip-install-", "pip-wheel-", "pip-download-", "build-via-sdist-"})) {
    return true;
  }
  // uv: git-v1/checkouts/REPOSITORY/COMMIT, and .tmpRANDOM/NAME for `uv build` of an sdist.
  const std::string checkouts = folder_of(parent);
  if (base_name(checkouts) == "checkouts" && base_name(folder_of(checkouts)).starts_with("git-v")) {
    return true;
  }
  if (base_name(parent).starts_with(".tmp") && exists(folder + "/PKG-INFO")) return true;
  // sdists-v9/pypi/NAME/VERSION/RANDOM/src, and sdists-v9/.tmpRANDOM/NAME for `uv build`.
  const size_t sdists = folder.rfind("/sdists-v");
  if (sdists == std::string::npos) return false;
  const auto depth = std::count(folder.begin() + sdists + 1, folder.end(), '/');
  // A later `src` is the package's own.
  const bool is_first_src = name == "src" && folder.find("/src/", sdists) == std::string::npos;
  return (is_first_src && depth >= 4) || (depth == 2 && base_name(parent).starts_with(".tmp"));
}

bool is_temporary_build(const std::string& folder) {
  const std::string parent = folder_of(folder);
  const std::string_view name = base_name(folder);
  return (name.starts_with("tmp") && name.ends_with(".build-temp")) ||
         is_temporary(name, {".mesonpy-"}) ||
         (name == "build" && is_temporary(base_name(parent), {"tmp"}) && exists(parent + "/wheel"));
}

bool is_overlay(const std::string& folder) {
  const std::string parent = folder_of(folder);
  return is_temporary(base_name(parent), {"pip-build-env-"}) && !exists(parent + "/pyvenv.cfg");
}

bool is_temporary_environment(const std::string& folder) {
  const std::string_view name = base_name(folder);
  return is_overlay(folder) ||
         (name.starts_with(".tmp") && base_name(folder_of(folder)).starts_with("builds-v"));
}

bool lies_in(bool (*is_of_kind)(const std::string& folder), const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    if (is_of_kind(path.substr(0, end))) return true;
  }
  return false;
}

}  // namespace cubake
