#include "expiry/uv_cache.h"

#include <unistd.h>

#include <tuple>

#include "support/digest.h"
#include "support/error.h"
#include "support/files.h"
#include "toolchain/ask.h"

namespace cubake {
namespace {

constexpr std::string_view kOwnFolder = "cubake-v1-";

// Each name ends in the version of its format. Any other folder may hold what was built.
bool holds_only_downloads(std::string_view name) {
  return starts_with_any(name, {"wheels-v", "simple-v", "flat-index-v", "git-v", "python-v"}) ||
         starts_with_any(
             name,
             {"archive-v", "files-v"});  // Built wheels are unpacked there, but under random names.
}

// That of the newest format; empty if there is none.
std::string folder_of_built_wheels(const std::string& cache) {
  constexpr std::string_view kPrefix = "sdists-v";
  int newest = -1;
  for (const std::string& name : list_folder(cache)) {
    if (name.starts_with(kPrefix))
      newest = std::max(newest, parse_number<int>(name.substr(kPrefix.size())).value_or(-1));
  }
  return newest < 0 ? "" : join_path(cache, std::string(kPrefix) + std::to_string(newest));
}

}  // namespace

Environment with_uv_builds_apart(const Command& launched, std::string_view change) {
  const Environment& env = launched.env;
  Environment uncached = env.with("UV_NO_CACHE", "1");
  if (!env.get("UV_NO_CACHE").empty() ||
      any_starts_with(launched.argv, {"--cache-dir", "--config-file"}))
    return uncached;
  const std::string uv = base_name(launched.program) == "uv" ? launched.program : "uv";
  const Outcome answer = ask({uv, "cache", "dir"}, env);
  if (!answer.status.ok()) return uncached;
  const std::string real = join_path(launched.cwd, trim(answer.out));
  // Installs in link mode lead through the folder. Among the built wheels, `uv cache prune` keeps
  // it, and all that it refers to. Any use of the cache makes their folder.
  if (folder_of_built_wheels(real).empty()) ask({uv, "python", "find", "--no-project"}, env);
  const std::string parent = folder_of_built_wheels(real);
  if (parent.empty()) return uncached;
  const std::string own =
      join_path(parent, std::string(kOwnFolder) + digest_of(change).hex().substr(0, 16));
  try {
    make_folders(own);
  } catch (const Error&) {
    return uncached;
  }
  for (const std::string& name : list_folder(real)) {
    // It fails if the name is taken, and uv then only downloads again.
    if (holds_only_downloads(name))
      std::ignore = ::symlink(("../../" + name).c_str(), join_path(own, name).c_str());
  }
  return env.with("UV_CACHE_DIR", own);
}

bool keeps_uv_builds_apart(const Environment& env, const Words& argv) {
  return env.get("UV_NO_CACHE") == "1" ||
         (base_name(env.get("UV_CACHE_DIR")).starts_with(kOwnFolder) &&
          !any_starts_with(argv, {"--cache-dir"}));
}

}  // namespace cubake
