#include "supply/toolkit_command.h"

#include <fmt/format.h>

#include <csignal>

#include "capture/session.h"
#include "supply/supply.h"
#include "support/error.h"

namespace cubake::supply {

int toolkit_command(const Settings& settings, const ToolkitOptions& options) {
  ::signal(SIGCHLD, SIG_DFL);  // If it were ignored, no tool's exit status could be read.
  const Environment env = without_capture(Environment::current());
  const std::optional<Python> python = options.python.empty()
                                           ? find_python(with_projects_python(env))
                                           : examine_python(options.python, env);
  if (!python)
    throw Error(options.python.empty()
                    ? "there is no Python on PATH, and the fetch needs its pip or uv"
                    : options.python + " does not run as a Python");
  const std::optional<Version> wanted = options.cuda    ? options.cuda
                                        : python->torch ? python->torch->cuda
                                                        : std::nullopt;
  if (!wanted)
    throw Error(python->program + " has no torch with CUDA; name a version, as in --cuda 13.0");

  const Environment changed = with_toolchain(*wanted, *python, settings, env, true,
                                             [](const std::string& line) { complain(line); });
  if (!has_users_toolkit(changed) && !find_fitting(*wanted, *python, changed)) {
    throw Error(fmt::format("no CUDA {} is installed, and {}", wanted->major,
                            settings.toolkit == "auto" ? "cubake fetches only CUDA 12 and later"
                                                       : "--toolkit forbids fetching it"));
  }
  for (const auto& [name, value] : changes_between(env, changed))
    fmt::print("export {}={}\n", name, shell_join({value}));
  return 0;
}

}  // namespace cubake::supply
