#include "toolchain/remedies.h"

#include <fmt/format.h>
#include <unistd.h>

#include "support/files.h"
#include "toolchain/host_compilers.h"

namespace cubake {
namespace {

constexpr Version kUsualCuda = {13, 0};

std::string in_shell(const std::string& word) { return shell_join({word}); }

// torch goes by CUDA_HOME, and most other builds by PATH.
std::string exports_for(const std::string& root, const std::string& other_include_folder) {
  std::string line = "export CUDA_HOME=" + in_shell(root);
  Words others;
  // /usr/bin, or another conda environment's bin, would hide the user's Python.
  if (!exists(root + "/bin/python3")) others.emplace_back(R"(PATH="$CUDA_HOME/bin:$PATH")");
  if (!other_include_folder.empty()) {
    others.push_back(R"(CPATH="$CUDA_HOME/)" + other_include_folder + R"(${CPATH:+:$CPATH}")");
  }
  return others.empty() ? line : line + " && export " + join(others, " ");
}

// The wheels lack two names: the one that -lcudart looks for, and the folder that nvcc links from.
std::string link_line(const std::string& root_in_shell, int major) {
  return fmt::format("ln -sf libcudart.so.{1} {0}/lib/libcudart.so && ln -sfn lib {0}/lib64",
                     root_in_shell, major);
}

Remedy use_installed(const Toolkit& toolkit) {
  const std::string include = toolkit.include_folder().substr(toolkit.root.size() + 1);
  const std::string link = link_cudart(toolkit);
  return {fmt::format("use the CUDA {} that is installed", toolkit.version.text()),
          (link.empty() ? "" : link + " && ") +
              exports_for(toolkit.root, include == "include" ? "" : include)};
}

Remedy from_wheels(Version version, const Python& python, const Environment& env) {
  // The separate wheels do not pin each other: nvcc would get a newer cicc than its ptxas reads.
  const std::string parts = python.torch && !python.nvidia_folders.empty()
                                ? "nvcc,cccl"
                                : "nvcc,cccl,cublas,cusparse,cusolver";
  const std::string root = fmt::format("{}/nvidia/cu{}", python.site_packages, version.major);
  return {fmt::format("install CUDA {} from NVIDIA's wheels", version.text()),
          join({pip_install({fmt::format("cuda-toolkit[{}]=={}.*", parts, version.text())}, python,
                            env),
                exports_for(root, ""), link_line(R"("$CUDA_HOME")", version.major)},
               " && ")};
}

Remedy from_conda_forge(Version version, const Environment& env) {
  std::string conda;
  for (const char* name : {"micromamba", "mamba", "conda"}) {
    if (!program_on_path(name, env).empty()) conda = name;
  }
#ifdef __aarch64__
  const std::string include = "targets/sbsa-linux/include";
#else
  const std::string include = "targets/x86_64-linux/include";
#endif
  const std::string root = join_path(env.find("HOME").value_or("/opt"), "cuda-" + version.text());
  return {fmt::format("install CUDA {} from conda-forge{}", version.text(),
                      conda.empty() ? " (get conda or micromamba first)" : ""),
          shell_join({conda.empty() ? "conda" : conda, "create", "-y", "-p", root, "-c",
                      "conda-forge", "cuda-nvcc-impl", "libcublas-dev", "libcusparse-dev",
                      "libcusolver-dev", "cuda-version=" + version.text()}) +
              " && " + exports_for(root, include)};
}

// torch hands CC to nvcc as its host compiler; other builds leave the choice to nvcc.
std::string exports_for_gxx(const std::string& gxx) {
  return fmt::format("export CC={0} CXX={1} NVCC_PREPEND_FLAGS=-ccbin={0}",
                     in_shell(gcc_beside(gxx)), in_shell(gxx));
}

}  // namespace

std::string pip_install(const Words& arguments, const std::optional<Python>& python,
                        const Environment& env) {
  const bool is_on_path = !python || python->program == program_on_path("python", env);
  const std::string program = in_shell(is_on_path ? "python" : python->program);
  const std::string rest = shell_join(arguments);
  // `uv sync` removes what the project does not list.
  const bool is_in_project =
      python && exists(folder_of(folder_of(folder_of(python->program))) + "/uv.lock");
  if (is_in_project && !program_on_path("uv", env).empty()) {
    return "uv add " + replace_all(rest, "--force-reinstall", "--reinstall");
  }
  if (python && python->is_managed && !python->torch) {
    return fmt::format("{} -m venv .venv && . .venv/bin/activate && python -m pip install {}",
                       program, rest);
  }
  if (!python || python->has_pip) return fmt::format("{} -m pip install {}", program, rest);
  if (!program_on_path("uv", env).empty()) {
    return fmt::format("uv pip install --python {} {}", in_shell(python->program), rest);
  }
  return fmt::format("{0} -m ensurepip && {0} -m pip install {1}", program, rest);
}

std::string system_install(std::string_view debian_name, std::string_view fedora_name,
                           const Environment& env) {
  const char* sudo = ::geteuid() == 0 ? "" : "sudo ";
  if (program_on_path("apt-get", env).empty() && !program_on_path("dnf", env).empty()) {
    return fmt::format("{}dnf install -y {}", sudo, fedora_name);
  }
  return fmt::format("{0}apt-get update && {0}apt-get install -y {1}", sudo, debian_name);
}

Remedy get_toolkit(std::optional<Version> wanted, const std::vector<Toolkit>& installed,
                   const std::optional<Python>& python, const Environment& env) {
  auto found = std::ranges::find_if(
      installed, [&](const Toolkit& toolkit) { return !wanted || toolkit.version == *wanted; });
  if (found == installed.end() && wanted) {
    found = std::ranges::find_if(
        installed, [&](const Toolkit& toolkit) { return toolkit.version.major == wanted->major; });
  }
  if (found != installed.end()) return use_installed(*found);
  return install_toolkit(wanted.value_or(kUsualCuda), python, env);
}

Remedy install_toolkit(Version version, const std::optional<Python>& python,
                       const Environment& env) {
  if (python && version.major >= kFirstCudaWithWheels) return from_wheels(version, *python, env);
  if (version.major >= kFirstCudaOnCondaForge) return from_conda_forge(version, env);
  return {fmt::format("install CUDA {} from NVIDIA's toolkit archive, and set CUDA_HOME to it",
                      version.text())};
}

std::string link_cudart(const Toolkit& toolkit) {
  const std::string library = toolkit.root + "/lib/libcudart.so";
  const bool lacks_link =
      !exists(library) && exists(fmt::format("{}.{}", library, toolkit.version.major));
  return lacks_link ? link_line(in_shell(toolkit.root), toolkit.version.major) : "";
}

Remedy get_gcc(int oldest_major, int newest_major, const Environment& env) {
  if (const auto gxx = find_gxx(oldest_major, newest_major, env)) {
    return {fmt::format("use the gcc {} that is installed", compiler_version(*gxx, env)),
            exports_for_gxx(*gxx)};
  }
  // Debian 12 and Ubuntu 22.04 to 24.04 all have gcc 11 and 12.
  const int major = std::clamp(12, std::min(oldest_major, newest_major), newest_major);
  const std::string gxx = fmt::format("g++-{}", major);
  return {
      fmt::format("install gcc {}", major),
      system_install(gxx, fmt::format("gcc{}-c++", major), env) + " && " + exports_for_gxx(gxx)};
}

}  // namespace cubake
