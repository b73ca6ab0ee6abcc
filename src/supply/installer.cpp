#include "supply/installer.h"

#include "supply/requirement_files.h"
#include "supply/running_installer.h"
#include "supply/uv_project.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "toolchain/ask.h"

namespace cubake::supply {
namespace {

constexpr int kMostLinesOfError = 12;

struct Installer {
  std::string uv;  ///< Empty for pip.
  Words options;
  std::string cwd = current_folder();  ///< uv finds its settings from there.
  Words index_lines;  ///< From files of requirements. They add to the user's settings only in such
                      ///< a file.
};

Installer find_installer(const std::string& requirement, const std::string& python,
                         const Environment& env) {
  if (const auto running = find_running_installer()) {
    const Command& command = running->command;
    return {running->is_uv ? command.program : "",
            index_options_in(command.argv) + index_of_locked_torch(*running, requirement),
            running->folder, read_requirement_files(*running).index_lines};
  }
  return {ask({python, "-m", "pip", "--version"}, env).status.ok() ? ""
                                                                   : program_on_path("uv", env)};
}

// These are meant for the package that is being built, or hide pip from an isolated build.
Environment without_package_settings(Environment env) {
  for (const char* name :
       {"PYTHONPATH", "PYTHONNOUSERSITE", "PIP_CONSTRAINT", "PIP_NO_BINARY", "PIP_NO_DEPS",
        "PIP_PREFIX", "PIP_REQUIRE_HASHES", "PIP_REQUIRE_VIRTUALENV", "PIP_BUILD_TRACKER",
        "UV_CONSTRAINT", "UV_OVERRIDE"}) {
    env = env.without(name);
  }
  return env;
}

}  // namespace

void run_or_throw(const Words& argv, const std::string& cwd, const Environment& env) {
  const Outcome outcome = run_captured({program_on_path(argv.front(), env), argv, cwd, env});
  if (outcome.status.ok()) return;
  const std::string messages = strip_escapes(outcome.err);
  const auto lines = split_fields(messages, "\n");
  // uv explains over several lines, from one that starts its error.
  auto first = lines.end() - std::min<std::ptrdiff_t>(std::ssize(lines), 2);
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (lines.end() - line <= kMostLinesOfError &&
        starts_with_any(trim(*line), {"error:", "\u00d7"}))
      first = line;
  }
  Words last;
  for (; first != lines.end(); ++first) last.emplace_back(trim(*first));
  std::string text = last.empty() ? argv.front() + " failed" : join(last, " ");
  if (text.ends_with('.')) text.pop_back();
  throw Error(text);
}

void install_into(const std::string& target, const Words& requirements, const std::string& python,
                  const std::string& work, const Environment& outer) {
  const Environment env = without_package_settings(outer).with("TMPDIR", work);
  const Installer installer = find_installer(requirements.front(), python, env);
  const auto run = [&](const Words& argv) {
    run_or_throw(argv + installer.options, installer.cwd, env);
  };
  const std::string wanted = join_path(work, "wanted.in"), pinned = join_path(work, "pinned.txt");
  const std::string indexes = join(installer.index_lines, "\n") + '\n';
  write_file(wanted, indexes + join(requirements, "\n") + '\n');
  if (installer.uv.empty()) {
    run({python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-input",
         "--only-binary=:all:", "--no-warn-conflicts", "--no-user", "--target", target,
         "--requirement", wanted});
    return;
  }
  // uv checks only the hashes that a list of requirements has.
  const Words common{"--quiet", "--python", python, "--only-binary=:all:"};
  run(Words{installer.uv, "pip", "compile", wanted, "--generate-hashes", "--output-file", pinned} +
      common);
  write_file(pinned, indexes + read_file(pinned));
  run(Words{installer.uv, "pip", "install", "--requirements", pinned, "--link-mode=copy",
            "--target", target} +
      common);
}

}  // namespace cubake::supply
