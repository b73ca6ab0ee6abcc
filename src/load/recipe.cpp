#include "load/recipe.h"

#include <fmt/format.h>

#include "load/flags.h"
#include "support/error.h"
#include "support/files.h"
#include "toolchain/toolkits.h"
#include "toolchain/torch.h"

namespace cubake::load {

Recipe::Recipe(const Extension& extension, const Choices& choices)
    : extension_(extension),
      choices_(choices),
      sources_(extension.sources),
      defines_{"-DTORCH_EXTENSION_NAME=" + extension.request.name},
      cflags_(extension.cflags) {
  use_packages();
  if (!extension.compilers.cuda_home.empty()) use_cuda();
  system_folders_.push_back(extension.request.python_include);
}

// An include may be conditional, so a package that is absent is left to the compiler.
void Recipe::use_packages() {
  const Request& request = extension_.request;
  const auto wants = [&](const char* name) {
    return std::ranges::count(choices_.packages, name) != 0;
  };
  const std::string torch = request.package("torch");
  follows_torch_ = !torch.empty() && request.with_torch != false;
  const std::string builder =
      follows_torch_ ? try_read_file(torch + "/utils/cpp_extension.py").value_or("") : "";
  const std::string standard = parse_torch("", builder).standard;
  if (!standard.empty()) standard_ = "-std=" + standard;
  if (follows_torch_ && request.with_torch.value_or(wants("torch"))) {
    use_torch(torch, builder);
  } else if (wants("pybind11")) {
    // torch ships its headers.
    const std::string own = request.package("pybind11");
    const std::string& folder = own.empty() ? torch : own;
    if (!folder.empty()) system_folders_.push_back(folder + "/include");
  }
  const std::string nanobind = request.package("nanobind");
  if (nanobind.empty() || !wants("nanobind")) return;
  system_folders_.push_back(nanobind + "/include");
  system_folders_.push_back(nanobind + "/ext/robin_map/include");
  cflags_.insert(cflags_.begin(), "-fno-strict-aliasing");
  const bool has_runtime = std::ranges::any_of(sources_, [](const std::string& source) {
    return is_one_of(base_name(source), {"nb_combined.cpp", "nb_internals.cpp"});
  });
  if (!has_runtime) sources_.push_back(nanobind + "/src/nb_combined.cpp");
}

void Recipe::use_torch(const std::string& folder, std::string_view builder) {
  uses_torch_ = true;
  system_folders_ = {folder + "/include", folder + "/include/torch/csrc/api/include"};
  needs_torch_abi_flags_ = contains_any(builder, {"_GLIBCXX_USE_CXX11_ABI", "_PYBIND11_"});
  defines_ = defines_ + choices_.torch_abi_flags;

  libraries_ = {"-L" + folder + "/lib", "-lc10", "-ltorch_cpu", "-ltorch"};
  if (!extension_.compilers.cuda_home.empty()) {
    libraries_ = libraries_ + Words{"-lc10_cuda", "-ltorch_cuda"};
  }
  if (extension_.request.is_standalone) {
    libraries_.push_back("-Wl,-rpath," + folder + "/lib");
  } else {
    defines_.emplace_back("-DTORCH_API_INCLUDE_EXTENSION_H");
    libraries_.emplace_back("-ltorch_python");
  }
}

void Recipe::use_cuda() {
  const Environment& env = extension_.env;
  const std::string cudnn = env.get(env.get("CUDNN_HOME").empty() ? "CUDNN_PATH" : "CUDNN_HOME");
  for (const std::string& home : {extension_.compilers.cuda_home, cudnn}) {
    if (home.empty()) continue;
    system_folders_.push_back(join_path(home, "include"));
    libraries_.push_back("-L" + Toolkit{home}.library_folder());
  }
  system_folders_.push_back(env.get("CUDA_INC_PATH"));
  // Naming the compiler's own folder would break #include_next.
  std::erase_if(system_folders_, [](const std::string& folder) {
    return is_one_of(folder, {"", "/usr/include"});
  });
  // torch brings the runtime. Without it, the library must load where there is no toolkit.
  libraries_ = libraries_ + (uses_torch_ ? Words{"-lcudart"}
                                         : Words{"-lcudart_static", "-ldl", "-lrt", "-lpthread"});
}

Words Recipe::common_flags() const {
  Words flags = defines_;
  for (const std::string& folder : extension_.request.include_paths) flags.push_back("-I" + folder);
  for (const std::string& folder : system_folders_) flags = flags + Words{"-isystem", folder};
  return flags;
}

Words Recipe::host_arguments(Language language) const {
  const bool is_c = language == Language::kC;
  Words words = is_c ? extension_.compilers.c : extension_.compilers.cpp;
  words = words + common_flags() + Words{"-fPIC"};
  if (!is_c) words.push_back(standard_);
  std::ranges::copy_if(cflags_, std::back_inserter(words), [&](const std::string& flag) {
    return !flag.starts_with("-std=") || contains(flag, "++") != is_c;
  });
  return words;
}

Words Recipe::nvcc_arguments() const {
  const Words& own = extension_.cuda_flags;
  Words words = extension_.compilers.nvcc + common_flags();
  if (!extension_.env.get("CC").empty() && !any_starts_with(own, {"-ccbin", "--compiler-b"})) {
    words = words + Words{"-ccbin", extension_.compilers.host.front()};
  }
  // Only torch's own types clash with these operators.
  if (uses_torch_) {
    words = words + Words{"-D__CUDA_NO_HALF_OPERATORS__", "-D__CUDA_NO_HALF_CONVERSIONS__",
                          "-D__CUDA_NO_BFLOAT16_CONVERSIONS__", "-D__CUDA_NO_HALF2_OPERATORS__"};
  }
  if (follows_torch_) words.emplace_back("--expt-relaxed-constexpr");
  words = words + gencode_flags(choices_.targets) + Words{"--compiler-options", "-fPIC"} + own;
  if (!any_starts_with(own, {"-std", "--std"})) words.push_back(standard_);
  return words;
}

std::vector<Command> Recipe::compiles(const std::string& folder) const {
  std::vector<Command> commands;
  for (const std::string& source : sources_) {
    const Language language = language_of(source);
    const std::string stem = fmt::format("{}/{}", folder, commands.size());
    // Nothing reads the depfile, but flags such as -MP count on it.
    Words argv = (language == Language::kCuda ? nvcc_arguments() : host_arguments(language)) +
                 Words{"-MD", "-MF", stem + ".d"};
    if (argv.front().starts_with('-')) throw Error("nanobind needs a C++ source");
    if (source.ends_with(".cuh")) argv = argv + Words{"-x", "cu"};
    commands.push_back({argv.front(), argv + Words{"-c", source, "-o", stem + ".o"}, extension_.cwd,
                        extension_.env});
  }
  return commands;
}

Command Recipe::link(const std::vector<Command>& compiles, const std::string& folder) const {
  const Compilers& compilers = extension_.compilers;
  Words argv = compilers.cpp.empty() ? compilers.c : compilers.cpp;
  for (const Command& compile : compiles) argv.push_back(compile.argv.back());
  if (!extension_.request.is_standalone) argv.emplace_back("-shared");
  argv = argv + extension_.ldflags + libraries_ +
         Words{"-o", join_path(folder, extension_.request.name + ".out")};
  return {argv.front(), argv, extension_.cwd, extension_.env};
}

}  // namespace cubake::load
