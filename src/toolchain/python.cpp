#include "toolchain/python.h"

#include <sys/stat.h>
#include <unistd.h>

#include "support/files.h"
#include "support/installation.h"

namespace cubake {
namespace {

// One answer to a line, after whatever a sitecustomize may print. It imports nothing of what it
// finds, and nothing from the current folder.
constexpr const char* kQuestions = R"(import sys
sys.path[:] = [p for p in sys.path if p]
import importlib.util, os, site, sysconfig
def folders(name):
    spec = importlib.util.find_spec(name)
    return ':'.join(spec and spec.submodule_search_locations or [])
paths = sysconfig.get_paths()
lines = ['', 'ANSWERS', '%d.%d' % sys.version_info[:2], paths['include'], paths['platlib']]
torch = folders('torch')  # First, since in an isolated build that decides where the others are.
lines += [folders(name) for name in ('nvidia', 'pip', 'setuptools')] + [torch]
lines += [site.getusersitepackages() if site.ENABLE_USER_SITE else '']
is_managed = sys.prefix == sys.base_prefix and os.path.exists(paths['stdlib'] + '/EXTERNALLY-MANAGED')
lines += ['managed' if is_managed else '']
sys.stdout.flush()
os.write(1, os.fsencode('\n'.join(lines) + '\n'))
)";

}  // namespace

std::optional<Python> examine_python(const std::string& program, const Environment& env) {
  const std::string out = ask({program, "-c", kQuestions}, env).out;
  const size_t start = out.rfind("\nANSWERS\n");
  if (start == std::string::npos) return std::nullopt;
  const auto lines = split(std::string_view(out).substr(start + 1), '\n');
  if (lines.size() < 10) return std::nullopt;
  const auto nvidia = split_fields(lines[4], ":");
  Python python{.program = program,
                .version = parse_version(lines[1]).value_or(Version{}),
                .include_folder = std::string(lines[2]),
                .site_packages = std::string(lines[3]),
                .user_site_packages = std::string(lines[8]),
                .nvidia_folders = {nvidia.begin(), nvidia.end()},
                .has_pip = !lines[5].empty(),
                .has_setuptools = !lines[6].empty(),
                .is_managed = !lines[9].empty()};
  python.torch_folder = lines[7];
  python.torch = read_torch(python.torch_folder);
  return python;
}

std::optional<Torch> read_torch(const std::string& folder) {
  const auto version = folder.empty() ? std::nullopt : try_read_file(folder + "/version.py");
  if (!version) return std::nullopt;
  return parse_torch(*version, try_read_file(folder + "/utils/cpp_extension.py").value_or(""));
}

Environment with_projects_python(const Environment& env) {
  // conda's base environment is active in every shell, so uv does not count it.
  const bool has_conda = !env.get("CONDA_PREFIX").empty() && env.get("CONDA_DEFAULT_ENV") != "base";
  if (!env.get("VIRTUAL_ENV").empty() || has_conda) return env;
  for (std::string folder = current_folder();; folder = folder_of(folder)) {
    const std::string own =
        exists(folder + "/pyproject.toml") ? env.get("UV_PROJECT_ENVIRONMENT") : "";
    const std::string venv = join_path(folder, own.empty() ? ".venv" : own);
    // Its Python is about to be run, so another user's does not count.
    struct stat info {};
    if (::stat((venv + "/pyvenv.cfg").c_str(), &info) == 0 &&
        (info.st_uid == 0 || info.st_uid == ::geteuid()) && !program_on_path("uv", env).empty()) {
      return env.with("PATH", venv + "/bin:" + env.get("PATH"));
    }
    if (folder == "/") return env;
  }
}

std::optional<Python> find_python(const Environment& env) {
  std::optional<Python> first;
  std::string first_folder;
  for (const std::string& name : Words{"python", "python3", join_path(bin_folder(), "python")}) {
    const std::string program = program_on_path(name, env);
    if (program.empty() || (first && (name == "python3" || folder_of(program) == first_folder))) {
      continue;
    }
    auto python = examine_python(program, env);
    if (python && python->torch) return python;
    if (!first) {
      first = std::move(python);
      first_folder = folder_of(program);
    }
  }
  return first;
}

}  // namespace cubake
