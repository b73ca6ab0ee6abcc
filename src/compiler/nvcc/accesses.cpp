#include "compiler/nvcc/accesses.h"

#include <set>

#include "compiler/nvcc/tools.h"
#include "support/files.h"

namespace cubake {
namespace {

void note_looked_for(Accesses& accesses, const std::string& folder, std::string_view name) {
  const std::string path = join_path(folder, name);
  (exists(path) ? accesses.read : accesses.absent).push_back(path);
}

// The variables that the profile uses as `$(NAME)`, and that neither nvcc nor the profile itself
// sets.
Words variables_used_by(std::string_view profile) {
  std::set<std::string_view> set_here;
  Words names;
  for (const std::string_view line : split_fields(profile, "\n")) {
    for (size_t at = 0; (at = line.find("$(", at)) != std::string_view::npos;) {
      at += 2;
      const std::string_view name = line.substr(at, line.find(')', at) - at);
      if (!name.starts_with('_') && !set_here.contains(name)) names.emplace_back(name);
    }
    set_here.insert(trim(line.substr(0, line.find('='))));
  }
  return names;
}

}  // namespace

Accesses accesses_of_nvidia_tool(const Step& step) {
  Accesses accesses{.programs = {step.command.program}};
  for (const std::string& path : Words{libdevice_of(step)} + paths_named_by(step)) {
    struct stat info {};
    if (::stat(join_path(step.command.cwd, path).c_str(), &info) == 0 && S_ISREG(info.st_mode)) {
      accesses.read.push_back(path);
      accesses.note_identity(path, identity_of(info));
    }
  }
  return accesses;
}

Accesses accesses_of_nvcc(const Compile& compile) {
  const std::string& program = compile.original.program;
  Accesses accesses{.programs = {program}};
  for (const std::string& path : {program, real_path(program).value_or(program)}) {
    note_looked_for(accesses, folder_of(path), "nvcc.profile");
  }
  for (const std::string& profile : accesses.read) {
    accesses.variables =
        accesses.variables + variables_used_by(try_read_file(profile).value_or(""));
  }
  return accesses;
}

}  // namespace cubake
