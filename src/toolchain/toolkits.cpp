#include "toolchain/toolkits.h"

#include <cstring>
#include <set>

#include "config/settings.h"
#include "support/files.h"

namespace cubake {
namespace {

// The first release that no longer takes only that gcc.
constexpr std::pair<Version, int> kNewestGccBefore[] = {{{11, 0}, 8},  {{11, 1}, 9},  {{11, 4}, 10},
                                                        {{12, 0}, 11}, {{12, 4}, 12}, {{12, 8}, 13},
                                                        {{13, 0}, 14}, {{13, 1}, 15}};

std::string root_above(const std::string& nvcc) { return folder_of(folder_of(nvcc)); }

// The highest name first, which is the newest as a rule.
void add_folders_named(const std::string& parent, std::string_view prefix, Words& roots) {
  Words names = list_folder(parent);
  std::ranges::sort(names, [](auto& a, auto& b) { return ::strverscmp(a.c_str(), b.c_str()) > 0; });
  for (const std::string& name : names) {
    if (name.starts_with(prefix)) roots.push_back(join_path(parent, name));
  }
}

Words candidate_roots(const Environment& env, const std::optional<Python>& python) {
  Words roots = {chosen_toolkit(env).root, env.get("CUDA_PATH")};
  const std::string search_path = env.get("PATH");
  for (const std::string_view folder : split(search_path, ':')) {
    const std::string nvcc = join_path(folder, "nvcc");
    if (!folder.starts_with('/') || !is_executable(nvcc)) continue;
    // A link or a script in /usr/local/bin does not make /usr/local a toolkit.
    const std::string root = root_above(real_path(nvcc).value_or(nvcc));
    if (root != "/usr/local" || exists(root + "/bin/nvcc.profile")) roots.push_back(root);
  }
  roots.push_back(env.get("CONDA_PREFIX"));
  if (python) {
    roots.push_back(root_above(python->program));
    for (const std::string& nvidia : python->nvidia_folders) add_folders_named(nvidia, "cu", roots);
  }
  for (const std::string& parent :
       Words{"/usr/local", "/opt", env.get("HOME"), toolkit_store(env)}) {
    if (!parent.empty()) add_folders_named(parent, "cuda", roots);
  }
  return roots;
}

}  // namespace

std::string Toolkit::include_folder() const {
  Words folders = {root + "/include"};
  for (const std::string& target : list_folder(root + "/targets")) {
    folders.push_back(root + "/targets/" + target + "/include");
  }
  for (const std::string& folder : folders) {
    if (exists(folder + "/cuda_runtime.h")) return folder;
  }
  return folders.front();
}

std::string Toolkit::library_folder() const {
  return root + (exists(root + "/lib64") || !exists(root + "/lib") ? "/lib64" : "/lib");
}

std::optional<int> Toolkit::newest_gcc() const {
  const std::string header = try_read_file(include_folder() + "/crt/host_config.h").value_or("");
  if (const auto major = parse_number<int>(text_after(header, "gcc versions later than ", " ."))) {
    return major;
  }
  for (const auto& [release, major] : kNewestGccBefore) {
    if (version < release) return major;
  }
  return std::nullopt;
}

ToolkitChoice chosen_toolkit(const Environment& env) {
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
    if (!env.get(name).empty()) return {env.get(name), name};
  }
  const std::string nvcc = program_on_path("nvcc", env);
  if (!nvcc.empty()) return {root_above(nvcc), "PATH"};
  return {exists("/usr/local/cuda") ? "/usr/local/cuda" : "", "default"};
}

std::string toolkit_store(const Environment& env) {
  const std::string folder = data_folder(env);
  return folder.empty() ? "" : join_path(folder, "toolkits-v1");
}

std::optional<Toolkit> examine_toolkit(const std::string& root, const Environment& env) {
  Toolkit toolkit{root};
  if (root.empty() || !is_executable(toolkit.nvcc())) return std::nullopt;
  const std::string banner = ask({toolkit.nvcc(), "--version"}, env).out;
  const auto version = parse_version(text_after(banner, "release ", ",\n"));
  if (!version) return std::nullopt;
  toolkit.version = *version;
  toolkit.origin = folder_of(root) == toolkit_store(env) ? "store"
                   : contains(root, "-packages/nvidia/") ? "wheels"
                   : exists(root + "/conda-meta")        ? "conda"
                                                         : "system";
  return toolkit;
}

std::vector<Toolkit> find_toolkits(const Environment& env, const std::optional<Python>& python) {
  std::vector<Toolkit> toolkits;
  std::set<std::string> seen;
  for (const std::string& root : candidate_roots(env, python)) {
    if (!seen.insert(real_path(root).value_or(root)).second) continue;
    if (auto toolkit = examine_toolkit(root, env)) toolkits.push_back(std::move(*toolkit));
  }
  return toolkits;
}

}  // namespace cubake
