#include "supply/supply.h"

#include <fmt/format.h>

#include "support/error.h"
#include "support/files.h"
#include "toolchain/host_compilers.h"
#include "toolchain/remedies.h"

namespace cubake::supply {
namespace {

constexpr int kOldestGcc = 9;

Environment with_first(const Environment& env, std::string_view list, const std::string& item) {
  const std::string rest = env.get(list);
  if (split(rest, ':').front() == item) return env;
  return env.with(list, rest.empty() ? item : item + ':' + rest);
}

Environment with_fitting_gcc(const Environment& env, const Say& say) {
  const std::optional<int> newest =
      Toolkit{.root = chosen_toolkit(env).root, .version = {999, 0}}.newest_gcc();
  const std::string flags = env.get("NVCC_PREPEND_FLAGS") + env.get("NVCC_APPEND_FLAGS");
  const bool is_users_choice =
      !(env.get("CC") + env.get("CXX") + env.get("NVCC_CCBIN") + env.get("PYTORCH_NVCC") +
        env.get("CUDACXX"))
           .empty() ||
      contains_any(flags, {"-ccbin", "-compiler-bindir", "-allow-unsupported-compiler"});
  if (!newest || is_users_choice || is_clang("gcc", env)) return env;
  const std::string version = compiler_version("gcc", env);
  if (parse_version(version).value_or(Version{}).major <= *newest) return env;
  const std::optional<std::string> gxx = find_gxx(kOldestGcc, *newest, env);
  if (!gxx) return env;
  say(fmt::format("using {}, since gcc {} is too new for this nvcc", *gxx, version));
  return env.with("CC", gcc_beside(*gxx)).with("CXX", *gxx).with("NVCC_CCBIN", gcc_beside(*gxx));
}

}  // namespace

// torch goes by CUDA_HOME, and most other builds by PATH.
Environment using_toolkit(const Toolkit& toolkit, Environment env) {
  env = env.with("CUDA_HOME", toolkit.root);
  // /usr/bin, or another conda environment's bin, would hide the user's Python.
  if (!exists(toolkit.root + "/bin/python3")) env = with_first(env, "PATH", toolkit.root + "/bin");
  const std::string include = toolkit.include_folder();
  return include == toolkit.root + "/include" ? env : with_first(env, "CPATH", include);
}

Environment with_named_toolkit(const Settings& settings, const Environment& env) {
  if (!settings.toolkit.starts_with('/')) return env;
  const Toolkit toolkit{settings.toolkit};
  if (!is_executable(toolkit.nvcc()))
    throw Error("--toolkit is " + toolkit.root +
                ", which has no bin/nvcc; it takes auto, installed or a folder");
  return using_toolkit(toolkit, env);
}

bool has_users_toolkit(const Environment& env) {
  return !(env.get("CUDA_HOME") + env.get("CUDA_PATH") + env.get("PYTORCH_NVCC") +
           env.get("CUDACXX"))
              .empty();
}

bool may_fetch(Version version, const Settings& settings) {
  return settings.toolkit == "auto" && version.major >= kFirstCudaOnCondaForge;
}

std::optional<Toolkit> find_fitting(Version wanted, const Python& python, const Environment& env) {
  std::optional<Toolkit> usual = examine_toolkit(chosen_toolkit(env).root, env);
  if (usual && usual->version.major == wanted.major) return usual;
  std::optional<Toolkit> best;
  for (const Toolkit& toolkit : find_toolkits(env, python)) {
    // Wheels that were installed by hand may lack headers, or the name that -lcudart looks for.
    const bool is_whole =
        exists(toolkit.include_folder() + "/cuda_runtime.h") && link_cudart(toolkit).empty();
    if (toolkit.version.major != wanted.major || !is_whole) continue;
    if (!best || (best->version != wanted && toolkit.version == wanted)) best = toolkit;
  }
  return best;
}

Environment with_toolchain(Version wanted, const Python& python, const Settings& settings,
                           const Environment& given, bool fetches, const Say& say) {
  Environment env = with_named_toolkit(settings, given);
  if (!has_users_toolkit(env)) {
    std::optional<Toolkit> toolkit = find_fitting(wanted, python, env);
    if (!toolkit && fetches && may_fetch(wanted, settings)) {
      toolkit = Toolkit{.root = fetch_toolkit(wanted, python, env, say), .version = wanted};
    }
    if (toolkit && toolkit->root != chosen_toolkit(env).root) {
      say(fmt::format("using CUDA {} in {}", toolkit->version.text(), toolkit->root));
      env = using_toolkit(*toolkit, env);
    }
  }
  return with_fitting_gcc(env, say);
}

}  // namespace cubake::supply
