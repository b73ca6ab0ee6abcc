#include "toolchain/host_compilers.h"

#include <set>

#include "support/files.h"

namespace cubake {

std::string compiler_version(const std::string& program, const Environment& env) {
  const Outcome outcome = ask({program, "-dumpfullversion", "-dumpversion"}, env);
  return outcome.status.ok() && parse_version(outcome.out) ? std::string(trim(outcome.out)) : "";
}

bool is_clang(const std::string& program, const Environment& env) {
  const std::string path = real_path(program_on_path(program, env)).value_or("");
  return contains(base_name(program), "clang") || contains(base_name(path), "clang");
}

std::string nvcc_host_compiler(const Words& arguments, const Environment& env) {
  const std::string line = env.get("NVCC_PREPEND_FLAGS");
  const std::string rest = env.get("NVCC_APPEND_FLAGS");
  std::vector<std::string_view> words = split_fields(line);
  words.insert(words.end(), arguments.begin(), arguments.end());
  for (const std::string_view word : split_fields(rest)) words.push_back(word);

  std::string compiler = env.get("NVCC_CCBIN").empty() ? "gcc" : env.get("NVCC_CCBIN");
  for (size_t i = 0; i < words.size(); ++i) {
    if (i > 0 && is_one_of(words[i - 1], {"-ccbin", "--compiler-bindir"})) compiler = words[i];
    if (starts_with_any(words[i], {"-ccbin=", "--compiler-bindir="})) {
      compiler = words[i].substr(words[i].find('=') + 1);
    }
  }
  return is_executable(compiler + "/gcc") ? compiler + "/gcc" : compiler;
}

std::string gcc_beside(const std::string& gxx) {
  std::string name = replace_all(base_name(gxx), "g++", "gcc");
  if (!contains(gxx, "/")) return name;
  const std::string gcc = join_path(folder_of(gxx), name);
  return is_executable(gcc) ? gcc : gxx;
}

std::optional<std::string> find_gxx(int oldest_major, int newest_major, const Environment& env) {
  std::optional<std::string> best;
  int best_major = oldest_major - 1;
  std::set<std::string> seen;
  const std::string search_path = env.get("PATH");
  for (const std::string_view folder : split(search_path, ':')) {
    if (!folder.starts_with('/')) continue;
    Words names = list_folder(std::string(folder));
    std::ranges::sort(names);
    for (const std::string& name : names) {
      const std::string path = join_path(folder, name);
      if (name != "g++" && !name.starts_with("g++-")) continue;
      if (!seen.insert(real_path(path).value_or(path)).second) continue;
      const int major = parse_version(compiler_version(path, env)).value_or(Version{}).major;
      if (major > best_major && major <= newest_major) {
        best = path;
        best_major = major;
      }
    }
  }
  return best;
}

}  // namespace cubake
