#include "expiry/callers.h"

#include <fmt/format.h>

#include <span>

#include "capture/client/ninja_options.h"
#include "capture/roles.h"
#include "compiler/compilers.h"
#include "expiry/dates.h"
#include "expiry/makefile.h"
#include "expiry/uv_cache.h"
#include "support/error.h"
#include "support/files.h"
#include "system/ancestors.h"
#include "system/installer_folders.h"

namespace cubake {
namespace {

using Ancestors = std::span<const Ancestor>;

bool is_shell(const Ancestor& process) {
  return is_one_of(process.name, {"sh", "dash", "bash", "zsh", "ksh", "busybox"});
}

bool is_python(const Ancestor& process) {
  return starts_with_any(process.name, {"python", "pypy", "platform-python"});
}

// These run one command and keep nothing.
bool only_passes_on(const Ancestor& process) {
  return is_one_of(process.name,
                   {"cubake", "cubake-client", "cubake-load", "time", "timeout", "flock"});
}

bool has_word(const Ancestor& process, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(process.argv,
                             [&](const auto& word) { return is_one_of(base_name(word), names); });
}

// Without those that do nothing. Empty if the text has more than a row of commands.
Words commands_in(std::string_view text) {
  const std::string lines = replace_all(replace_all(text, "\\\n", " "), "&&", ";");
  Words commands;
  for (const std::string_view field : split_fields(lines, ";\n")) {
    const std::string_view command = trim(field);
    if (contains_any(command, {"|", "&", "`", "$("})) return {};
    if (command != ":" && !command.starts_with("cd ")) commands.emplace_back(command);
  }
  return commands;
}

// Those of a shell's `-c` line. Empty for a script.
Words commands_of(const Ancestor& shell) {
  return shell.argv.size() < 3 || shell.argv[1] != "-c" ? Words{} : commands_in(shell.argv[2]);
}

bool runs_only_compilers(const Ancestor& shell) {
  const Words commands = commands_of(shell);
  return !commands.empty() && std::ranges::all_of(commands, is_lone_compiler_call);
}

// A script or a line with no condition runs all of its compiles again every time.
bool runs_unconditionally(const Ancestor& shell) {
  constexpr std::uint64_t kLargestScript = 1 << 20;
  Words commands = commands_of(shell);
  if (shell.argv.size() >= 2 && !shell.argv[1].starts_with('-')) {
    const std::string path = join_path(fmt::format("/proc/{}/cwd", shell.pid), shell.argv[1]);
    commands = commands_in(try_read_file(path, kLargestScript).value_or(""));
  }
  return !commands.empty() && std::ranges::all_of(commands, [](const std::string& command) {
    return command.empty() || is_lone_compiler_call(command) ||
           starts_with_any(command, {"#", "set -e", "set -x", "mkdir ", "ar ", "strip ", "echo "});
  });
}

bool has_plain_makefile(const Ancestor& make, const Compile& compile) {
  Words names = {"GNUmakefile", "makefile", "Makefile"};
  for (size_t i = 1; i < make.argv.size(); ++i) {
    if (make.argv[i] == "-f" && i + 1 < make.argv.size() && names.size() > 1) {
      names = {make.argv[++i]};
    } else if (starts_with_any(make.argv[i], {"-f", "--file", "--makefile", "--eval"})) {
      return false;
    }
  }
  for (const std::string& name : names) {
    const auto text = try_read_file(join_path(fmt::format("/proc/{}/cwd", make.pid), name), kMiB);
    if (text) return remakes_old_output(*text, compile.object);
  }
  return false;
}

bool is_make_of_cmake(const Ancestor& process) {
  return is_make_name(process.name) && exists(fmt::format("/proc/{}/cwd/CMakeFiles", process.pid));
}

[[noreturn]] void refuse_under(const Ancestor& process, std::string_view remedy = "") {
  if (is_one_of(process.name, {"ccache", "sccache", "buildcache"})) {
    throw Error("a compiler cache would keep the result");
  }
  throw Error(fmt::format("{} could keep the result where a later build takes it for up to date{}",
                          is_shell(process) ? "a script or recipe" : printable(process.name),
                          remedy));
}

// No plain build comes to the folder in which an installer has unpacked a package for this one.
// uv's checkouts of repositories are the exception, because all builds share them.
bool is_in_folder_of_one_install(const std::string& path) {
  const std::string folder = real_path(folder_of(path)).value_or("/");
  return lies_in(is_unpacked_package, folder) && !contains(folder, "/git-v");
}

// These know only what is in the folders of the build.
Ancestors above_build_tools(Ancestors ancestors) {
  const auto other = std::ranges::find_if(ancestors, [](const Ancestor& process) {
    return !is_shell(process) && !only_passes_on(process) && !is_make_name(process.name) &&
           !is_ninja_name(process.name);
  });
  return {other, ancestors.end()};
}

// The hook cannot reach a pip under -I, -E or -S, and these options beat the variable.
bool is_pip_with_wheel_cache(const Ancestor& python) {
  return has_word(python, {"pip", "pip3"}) && python.argv.size() > 1 &&
         python.argv[1].starts_with('-') &&
         python.argv[1].find_first_of("IES") != std::string::npos &&
         any_starts_with(python.argv, {"--cache-dir", "--isolated"});
}

// What started the build tool must not keep results of its own, such as a stamp or a wheel cache.
void require_no_memory(Ancestors ancestors, const Environment& env) {
  bool builds_wheel = false;
  for (const Ancestor& process : ancestors) {
    if (is_python(process)) {
      const bool is_known_installer = has_word(process, {"pip", "build", "pyproject-build"}) ||
                                      contains_any(join(process.argv, " "), {"/pip", "pip3"});
      if ((builds_wheel && !is_known_installer) || is_pip_with_wheel_cache(process)) {
        throw Error("the installer may keep the wheel in a cache of its own");
      }
      if (has_word(process, {"scons", "waf", "conan"})) refuse_under(process);
      builds_wheel = has_word(process, {"_in_process.py"});
    } else if (is_one_of(process.name, {"uv", "uvx"}) &&
               !keeps_uv_builds_apart(env, process.argv)) {
      throw Error("the installer may keep the wheel in a cache of its own");
    } else if (!is_shell(process) && !only_passes_on(process) &&
               !is_one_of(process.name, {"cmake", "cmake3", "uv", "uvx"})) {
      refuse_under(process);
    }
  }
}

// CMake's makefiles call each other: one for the target, one for all targets, and the top one.
Ancestors above_makes_of_cmake(Ancestors ancestors) {
  for (int makes = 0; !ancestors.empty(); ancestors = ancestors.subspan(1)) {
    const Ancestor& process = ancestors.front();
    const bool is_own_make = is_make_of_cmake(process) && !has_word(process, {"build.make"});
    if (!is_shell(process) && !(is_own_make && ++makes <= 3)) break;
  }
  return ancestors;
}

void require_recent_source(const Compile& compile) {
  if (!is_newer_than_backdated(join_path(compile.original.cwd, compile.source))) {
    throw Error("their sources are dated 1980 or earlier, so no object could look older");
  }
}

Backdating by_date(const Compile& compile) {
  require_recent_source(compile);
  return Backdating::kAtOnce;
}

}  // namespace

Callers::Callers(const Command& launched, pid_t launcher, std::string launch_folder, Harm harm)
    : launched_compiler_(compiler_named(base_name(launched.program)) ||
                         is_compiler_cache_name(launched.program)),
      launcher_(launcher),
      harm_(harm),
      launch_folder_(std::move(launch_folder)) {}

Backdating Callers::judge(const Compile& compile, pid_t pid) {
  // As a compiler launcher, cubake is started by the build tool instead of starting it.
  const std::vector<Ancestor> all = ancestors_of(pid, launched_compiler_ ? 0 : launcher_);
  const auto caller = std::ranges::find_if(all, [](const Ancestor& process) {
    return !only_passes_on(process) && !(is_shell(process) && commands_of(process).size() == 1);
  });
  if (caller == all.end()) return by_date(compile);
  Ancestors above(caller + 1, all.end());

  Backdating when = Backdating::kAtOnce;
  if (is_ninja_name(caller->name)) {
    when = judge_edge(compile, caller->pid, caller->argv);
  } else if (is_make_of_cmake(*caller) && has_word(*caller, {"build.make"}) &&
             contains(compile.object, ".dir/") && has_expirable_depfile(compile)) {
    above = above_makes_of_cmake(above);
    when = launched_compiler_ ? Backdating::kNever : Backdating::kAtEnd;
  } else if (launched_compiler_) {
    // The user's own call, unless a recipe or a cache made it.
    const auto tool = std::find_if(caller, all.end(), [](const Ancestor& process) {
      return !is_shell(process) && !only_passes_on(process);
    });
    if (tool != all.end() &&
        (is_make_name(tool->name) || is_ninja_name(tool->name) || tool->name.ends_with("cache"))) {
      refuse_under(*tool);
    }
    when = by_date(compile);
  } else if (builds_extension(caller->pid)) {
    // distutils would skip the link of objects that look old. The hook dates the library back.
    above = {caller, all.end()};
    require_recent_source(compile);
    when = Backdating::kAtEnd;
  } else if (is_shell(*caller) && runs_only_compilers(*caller)) {
    when = by_date(compile);
  } else if (harm_ == Harm::kNeedsTools && is_shell(*caller) && runs_unconditionally(*caller)) {
    when = by_date(compile);
  } else if (harm_ == Harm::kNeedsTools && is_make_name(caller->name) &&
             has_plain_makefile(*caller, compile)) {
    // make would skip the link of objects that look old.
    require_recent_source(compile);
    when = Backdating::kAtEnd;
  } else if (harm_ == Harm::kNeedsTools && is_in_folder_of_one_install(output_path_of(compile))) {
    above = above_build_tools({caller, all.end()});
    when = Backdating::kAtEnd;
  } else if (harm_ == Harm::kNeedsTools && is_python(*caller)) {
    refuse_under(*caller, "; give pip a source archive, as `python -m build --sdist` makes");
  } else if (harm_ == Harm::kNeedsTools) {
    refuse_under(*caller, "; let ninja, CMake or a makefile's rule for the object run nvcc");
  } else {
    refuse_under(*caller);
  }
  if (!launched_compiler_) require_no_memory(above, compile.original.env);
  return when;
}

Backdating Callers::judge_edge(const Compile& compile, pid_t ninja, const Words& argv) {
  const auto [known, is_new] = manifests_.try_emplace(ninja);
  if (is_new) {
    const std::string name = read_ninja_call(argv).value_or(NinjaCall{}).manifest;
    const auto text = try_read_file(join_path(fmt::format("/proc/{}/cwd", ninja), name));
    const std::string_view lines = text ? std::string_view(*text) : "";
    ManifestTraits& traits = known->second;
    traits.goes_by_dates = text.has_value();
    for (const std::string_view line : split(lines, '\n')) {
      const std::string_view statement = trim(line);
      const std::string_view word = statement.substr(0, statement.find_first_of(" ="));
      traits.reads_depfiles |= is_one_of(word, {"depfile", "DEP_FILE"});
      // Under the first two, ninja goes by its log.
      traits.goes_by_dates &= !is_one_of(word, {"restat", "generator", "include", "subninja"});
    }
  }
  if (known->second.reads_depfiles && has_expirable_depfile(compile)) return Backdating::kAtEnd;
  if (!known->second.goes_by_dates) throw Error("they have no depfile by which ninja could tell");
  return by_date(compile);
}

// The hook keeps such a file for as long as distutils builds an extension.
bool Callers::builds_extension(pid_t pid) const {
  return any_starts_with(list_folder(launch_folder_), {fmt::format("extension-{}-", pid)});
}

}  // namespace cubake
