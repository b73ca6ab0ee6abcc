#include "supply/running_installer.h"

#include <fmt/format.h>
#include <unistd.h>

#include <span>
#include <utility>

#include "capture/roles.h"
#include "capture/session.h"
#include "support/files.h"
#include "system/ancestors.h"
#include "system/kernel_files.h"

namespace cubake::supply {
namespace {

// Of `uv run`, and some of the other commands. Each `-package` option has a value too.
bool takes_value(std::string_view option) {
  return option.ends_with("-package") || is_one_of(option, {"-w",
                                                            "-i",
                                                            "-f",
                                                            "-P",
                                                            "-C",
                                                            "-p",
                                                            "--extra",
                                                            "--no-extra",
                                                            "--group",
                                                            "--no-group",
                                                            "--only-group",
                                                            "--env-file",
                                                            "--with",
                                                            "--with-editable",
                                                            "--with-requirements",
                                                            "--python-platform",
                                                            "--index",
                                                            "--default-index",
                                                            "--index-url",
                                                            "--extra-index-url",
                                                            "--find-links",
                                                            "--index-strategy",
                                                            "--keyring-provider",
                                                            "--upgrade-group",
                                                            "--resolution",
                                                            "--prerelease",
                                                            "--fork-strategy",
                                                            "--exclude-newer",
                                                            "--link-mode",
                                                            "--config-setting",
                                                            "--cache-dir",
                                                            "--python",
                                                            "--color",
                                                            "--tls-ca-store",
                                                            "--allow-insecure-host",
                                                            "--directory",
                                                            "--project",
                                                            "--config-file",
                                                            "--optional",
                                                            "--no-binary",
                                                            "--only-binary",
                                                            "--prune",
                                                            "-r",
                                                            "-c",
                                                            "-e"});
}

Words without_program_to_run(const Words& argv, std::string& program) {
  Words own = {argv.front()};
  bool has_subcommand = false;
  for (size_t i = 1; i < argv.size(); ++i) {
    const std::string& word = argv[i];
    if (word.starts_with('-') && !is_one_of(word, {"-", "--", "-m", "--module"})) {
      own.push_back(word);
      if (takes_value(word) && i + 1 < argv.size()) own.push_back(argv[++i]);
    } else if (std::exchange(has_subcommand, true)) {
      program = word == "--" && i + 1 < argv.size() ? argv[i + 1] : word;
      break;
    } else if (word == "run") {
      own.push_back(word);
    } else {
      return argv;
    }
  }
  return own;
}

// uv runs the user's programs in the same kind of folder as its builds, so only the call tells.
bool is_backend_of_uv(const Ancestor& process) {
  return process.argv.size() > 2 && process.argv[1] == "-c" &&
         contains(process.argv[2], "backend") &&
         contains_any(process.argv[2], {"build_wheel", "build_editable", "build_sdist"});
}

bool is_backend_of_pip(const Ancestor& process) {
  return contains_any(join(process.argv, " "), {"/_in_process.py ", "pip-setuptools-caller"});
}

std::string package_built_by(std::span<const Ancestor> below_installer, bool is_uv) {
  const auto backend = is_uv ? std::find_if(below_installer.end() - !below_installer.empty(),
                                            below_installer.end(), is_backend_of_uv)
                             : std::ranges::find_if(below_installer, is_backend_of_pip);
  if (backend == below_installer.end()) return "";
  return real_path(fmt::format("/proc/{}/cwd", backend->pid)).value_or("/");
}

}  // namespace

Words RunningInstaller::operands() const {
  Words words;
  for (size_t i = 1; i < command.argv.size(); ++i) {
    const std::string& word = command.argv[i];
    if (!word.starts_with('-')) words.push_back(word);
    if (word.starts_with('-') && takes_value(word)) ++i;
  }
  return words;
}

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
  std::vector<const char*> arguments;
  for (const std::string& word : command.argv) arguments.push_back(word.c_str());
  arguments.push_back(nullptr);
  // pip starts another pip to fill the environment of an isolated build.
  const auto is_nested = [](const std::string& word) { return contains(word, "/pip-build-env-"); };
  if (command.argv.empty() || !is_installer_call(command.program, arguments.data() + 1) ||
      std::ranges::any_of(command.argv, is_nested)) {
    return std::nullopt;
  }
  const bool is_uv = base_name(command.program) == "uv";
  RunningInstaller installer{std::move(command), is_uv};
  if (is_uv)
    installer.command.argv =
        without_program_to_run(installer.command.argv, installer.program_to_run);
  const Words folders = installer.values_of({"--directory"});
  installer.folder = join_path(installer.command.cwd, folders.empty() ? "." : folders.back());
  return installer;
}

std::optional<RunningInstaller> find_running_installer() {
  const std::vector<Ancestor> ancestors = ancestors_of(::getpid(), 0);
  for (const Ancestor& process : ancestors) {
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
    if (auto installer = as_installer(std::move(command))) {
      installer->folder = installer->command.cwd;  // It has followed `--directory` by now.
      installer->package_folder = package_built_by({ancestors.data(), &process}, installer->is_uv);
      return installer;
    }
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
