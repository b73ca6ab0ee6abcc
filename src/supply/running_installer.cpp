#include "supply/running_installer.h"

#include <fmt/format.h>
#include <unistd.h>

#include "capture/session.h"
#include "support/files.h"
#include "system/ancestors.h"
#include "system/kernel_files.h"

namespace cubake::supply {

Words RunningInstaller::values_of(std::initializer_list<std::string_view> names) const {
  const Words& argv = command.argv;
  Words values;
  for (size_t i = 1; i < argv.size(); ++i) {
    const size_t equals = argv[i].find('=');
    if (!is_one_of(argv[i].substr(0, equals), names)) continue;
    if (equals != std::string::npos) {
      values.push_back(argv[i].substr(equals + 1));
    } else if (i + 1 < argv.size()) {
      values.push_back(argv[++i]);
    }
  }
  return values;
}

std::optional<RunningInstaller> as_installer(Command command) {
  Words& argv = command.argv;
  if (base_name(command.program) == "uv") {
    const auto run = std::ranges::find(argv, "run");
    if (run != argv.end()) argv.erase(run + 1, argv.end());
    return RunningInstaller{std::move(command), true};
  }
  const auto names_pip = [](const std::string& word) {
    return base_name(word).starts_with("pip") || word.ends_with("__pip-runner__.py");
  };
  const auto install = std::ranges::find(argv, "install");
  // pip starts another pip to fill the environment of an isolated build.
  const auto is_nested = [](const std::string& word) { return contains(word, "/pip-build-env-"); };
  if (!starts_with_any(base_name(command.program), {"python", "pip"}) || install == argv.end() ||
      std::none_of(argv.begin(), install, names_pip) || std::ranges::any_of(argv, is_nested)) {
    return std::nullopt;
  }
  return RunningInstaller{std::move(command)};
}

std::optional<RunningInstaller> find_running_installer() {
  for (const Ancestor& process : ancestors_of(::getpid(), 0)) {
    if (process.argv.empty() || (process.name != "uv" && !process.name.starts_with("python")))
      continue;
    const std::string own = fmt::format("/proc/{}/", process.pid);
    const std::string variables = kernel::text_of(own + "environ");
    const auto entries = split_fields(variables, {"\0", 1});
    Command command{real_path(own + "exe").value_or(""), process.argv,
                    real_path(own + "cwd").value_or("/"),
                    without_capture(Environment(Words(entries.begin(), entries.end())))};
    // A venv's Python is a link, and only its own path tells the venv.
    if (process.name != "uv") {
      command.program = find_program(process.argv[0], command.env.get("PATH"), command.cwd)
                            .value_or(command.program);
    }
    if (auto installer = as_installer(std::move(command))) return installer;
  }
  return std::nullopt;
}

Words index_options_in(const Words& argv) {
  Words options;
  for (size_t i = 0; i < argv.size(); ++i) {
    const std::string name = argv[i].substr(0, argv[i].find('='));
    const bool takes_value = is_one_of(
        name, {"-i", "-f", "--index-url", "--extra-index-url", "--find-links", "--index",
               "--default-index", "--index-strategy", "--keyring-provider", "--trusted-host",
               "--allow-insecure-host", "--proxy", "--cert", "--client-cert", "--config-file"});
    if (takes_value ||
        is_one_of(name, {"--no-index", "--offline", "--native-tls", "--no-config", "--isolated"}) ||
        starts_with_any(name, {"-f", "-i"})) {
      options.push_back(argv[i]);
    }
    if (takes_value && name == argv[i] && i + 1 < argv.size()) options.push_back(argv[++i]);
  }
  return options;
}

}  // namespace cubake::supply
