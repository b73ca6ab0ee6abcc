#include "load/compilers.h"

#include <fmt/format.h>

#include "capture/client/unwrap.h"
#include "capture/roles.h"
#include "load/flags.h"
#include "support/files.h"
#include "toolchain/toolkits.h"

namespace cubake::load {
namespace {

Words words_of_variable(const std::string& name, const Environment& env) {
  const std::string value(trim(env.get(name)));
  if (is_regular_file(value)) return {value};
  if (name == "PYTORCH_NVCC") return expand_flags(name, value, current_folder(), env);
  const auto words = split_fields(value);
  return {words.begin(), words.end()};
}

Words find_compiler(std::string_view what, const std::string& variable, const std::string& usual,
                    const Environment& env, std::string& missing) {
  Words words = words_of_variable(variable, env);
  const std::string advice = words.empty() && variable == "PYTORCH_NVCC" ? "CUDA_HOME" : variable;
  if (words.empty()) words = {usual};
  if (words.size() > 1 && is_compiler_cache_name(words[0])) words.erase(words.begin());
  // NVCC_CCBIN may name a folder.
  const bool is_folder = contains(words[0], "/") && exists(words[0] + "/.");
  const std::string name = is_folder ? join_path(words[0], "gcc") : words[0];
  const std::string program = program_on_path(name, env);
  if (program.empty()) {
    if (missing.empty()) {
      missing = fmt::format("no {}: {} was not found; install one, or set {}", what, name, advice);
    }
    return words;
  }
  const Command found{program, {program}, current_folder(), env};
  words[0] = without_compiler_cache(found).value_or(found).program;
  return words;
}

}  // namespace

Language language_of(std::string_view source) {
  const std::string_view extension = extension_of(source);
  if (is_one_of(extension, {".cu", ".cuh"})) return Language::kCuda;
  return extension == ".c" ? Language::kC : Language::kCpp;
}

Compilers find_compilers(const Words& sources, bool with_cuda, const Environment& env) {
  const auto has = [&](Language language) {
    return std::ranges::any_of(sources,
                               [&](const auto& source) { return language_of(source) == language; });
  };
  with_cuda = with_cuda || has(Language::kCuda);
  Compilers found;
  if (has(Language::kC)) found.c = find_compiler("C compiler", "CC", "cc", env, found.missing);
  if (has(Language::kCpp) || with_cuda) {
    found.cpp = find_compiler("C++ compiler", "CXX", "c++", env, found.missing);
  }
  if (with_cuda) {
    const std::string root = chosen_toolkit(env).root;
    found.cuda_home = join_path(current_folder(), root.empty() ? "/usr/local/cuda" : root);
    const std::string host(env.find("NVCC_CCBIN").value_or("gcc"));
    found.host = find_compiler("host compiler for nvcc", "CC", host, env, found.missing);
    found.nvcc = find_compiler("CUDA compiler", "PYTORCH_NVCC", Toolkit{found.cuda_home}.nvcc(),
                               env, found.missing);
  }
  return found;
}

}  // namespace cubake::load
