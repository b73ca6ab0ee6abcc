#include "toolchain/python.h"

#include "support/files.h"
#include "support/installation.h"

namespace cubake {
namespace {

// One answer to a line, after whatever a sitecustomize may print. It imports nothing of what it
// finds, and nothing from the current folder.
constexpr const char* kQuestions = R"(import sys
sys.path[:] = [p for p in sys.path if p]
import importlib.util, os, sysconfig
def folders(name):
    spec = importlib.util.find_spec(name)
    return ':'.join(spec and spec.submodule_search_locations or [])
paths = sysconfig.get_paths()
lines = ['', 'ANSWERS', '%d.%d' % sys.version_info[:2], paths['include'], paths['platlib']]
lines += [folders(name) for name in ('nvidia', 'pip', 'setuptools', 'torch')]
sys.stdout.flush()
os.write(1, os.fsencode('\n'.join(lines) + '\n'))
)";

std::optional<Python> examine_python(const std::string& program, const Environment& env) {
  const std::string out = ask({program, "-c", kQuestions}, env).out;
  const size_t start = out.rfind("\nANSWERS\n");
  if (start == std::string::npos) return std::nullopt;
  const auto lines = split(std::string_view(out).substr(start + 1), '\n');
  if (lines.size() < 8) return std::nullopt;
  const auto nvidia = split_fields(lines[4], ":");
  Python python{.program = program,
                .version = parse_version(lines[1]).value_or(Version{}),
                .include_folder = std::string(lines[2]),
                .site_packages = std::string(lines[3]),
                .nvidia_folders = {nvidia.begin(), nvidia.end()},
                .has_pip = !lines[5].empty(),
                .has_setuptools = !lines[6].empty()};
  const std::string torch(lines[7]);
  if (const auto version = try_read_file(torch + "/version.py"); version && !torch.empty()) {
    python.torch =
        parse_torch(*version, try_read_file(torch + "/utils/cpp_extension.py").value_or(""));
  }
  return python;
}

}  // namespace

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
