#include "report/toolchain_causes.h"

#include <fmt/format.h>

#include "support/files.h"
#include "toolchain/remedies.h"

namespace cubake {

Environment with_python_of(std::string_view place, const Environment& env) {
  const size_t library = place.rfind("/lib/python3");
  if (library == std::string_view::npos) return env;
  const std::string bin = std::string(place.substr(0, library)) + "/bin";
  if (!contains(place, "/site-packages/") || !is_executable(bin + "/python")) return env;
  return env.with("PATH", bin + ":" + env.get("PATH"));
}

Cause gcc_too_new(const std::string& version, int newest_major, const Environment& env) {
  return {"gcc_too_new",
          fmt::format("{} is too new for this CUDA toolkit, which takes gcc {} at most",
                      version.empty() ? "the host gcc" : "gcc " + version, newest_major),
          get_gcc(1, newest_major, env).text(), true};
}

Cause toolkit_mismatch(const std::string& toolkit, const std::string& torch_cuda,
                       const Environment& env) {
  const auto python = find_python(env);
  return {"toolkit_mismatch",
          fmt::format("nvcc is from CUDA {}, but this torch was built for CUDA {}", toolkit,
                      torch_cuda),
          get_toolkit(parse_version(torch_cuda), find_toolkits(env, python), python, env).text(),
          true};
}

Cause no_nvcc(const Environment& env) {
  const auto python = find_python(env);
  const std::optional<Torch> torch = python ? python->torch : std::nullopt;
  const ToolkitChoice choice = chosen_toolkit(env);
  const bool has_nvcc = !choice.root.empty() && is_executable(choice.root + "/bin/nvcc");
  // Such a torch ignores CUDA_HOME, and then complains that it is not set.
  if (torch && !torch->cuda && has_nvcc) {
    return {"no_nvcc", fmt::format("torch {} was built without CUDA", torch->version),
            "install one with CUDA: " + pip_install({"--force-reinstall", "torch"}, python, env),
            true};
  }
  const bool is_misnamed = !has_nvcc && choice.cause.starts_with("CUDA_");
  const std::optional<Version> wanted = torch ? torch->cuda : std::nullopt;
  std::string fix = get_toolkit(wanted, find_toolkits(env, python), python, env).text();
  if (wanted && wanted->major >= kFirstCudaOnCondaForge && !is_misnamed) {
    fix = "run `eval \"$(cubake toolkit)\"` first, or " + fix;
  }
  return {"no_nvcc",
          is_misnamed ? fmt::format("{} is {}, which has no bin/nvcc", choice.cause, choice.root)
                      : "the build found no CUDA compiler (nvcc)",
          fix, true};
}

std::string cudart_fix(const Environment& env) {
  const std::vector<Toolkit> toolkits = find_toolkits(env, std::nullopt);
  const std::string link = toolkits.empty() ? "" : link_cudart(toolkits.front());
  return link.empty() ? "" : "the toolkit has it only under its versioned name: " + link;
}

}  // namespace cubake
