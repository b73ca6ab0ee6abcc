#include "load/supplied_tools.h"

#include "load/caller.h"
#include "supply/supply.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake::load {
namespace {

// Otherwise a toolkit would not help, and a fallback would wait for its download in vain.
bool lacks_nothing_else(const Extension& extension, Gpus& gpus) {
  const std::string& missing = extension.compilers.missing;
  const bool has_targets = !extension.needs_targets() || !extension.settings.arch.empty() ||
                           !trim(extension.env.get("TORCH_CUDA_ARCH_LIST")).empty() ||
                           !gpus.present().empty();
  return has_targets && (missing.empty() || missing.starts_with("no CUDA compiler"));
}

}  // namespace

Environment with_supplied_tools(const Extension& extension, const Environment& env, Gpus& gpus,
                                bool will_build) {
  const Request& request = extension.request;
  const std::string torch = request.package("torch");
  const Python python{.program = join_path(request.python_scripts, "python3"),
                      .nvidia_folders = {folder_of(torch) + "/nvidia"},
                      .torch = read_torch(torch)};
  const bool takes_any_nvcc = request.with_torch == false && extension.compilers.missing.empty();
  if (!python.torch || !python.torch->cuda || takes_any_nvcc) return env;
  const auto say = [&](const std::string& line) {
    if (will_build) tell(line.starts_with("using ") ? "event" : "warning", "cubake: " + line);
  };
  try {
    return supply::with_toolchain(*python.torch->cuda, python, extension.settings, env,
                                  will_build && lacks_nothing_else(extension, gpus), say);
  } catch (const Error& error) {
    if (!extension.compilers.missing.empty()) throw;
    say(error.what());  // The nvcc that is there may still do.
    return env;
  }
}

}  // namespace cubake::load
