#include "compiler/nvcc/accesses.h"

#include <set>

#include "compiler/nvcc/tools.h"
#include "plan/line_markers.h"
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

// ptxas writes the size and the time of each of them into its table of lines.
Words sources_in_line_table(const Step& step) {
  if (step.kind != StepKind::kAssemble || step.inputs.empty() ||
      !any_starts_with(step.command.argv,
                       {"-g", "--device-debug", "--generate-line-info", "-lineinfo"})) {
    return {};
  }
  constexpr std::string_view kDirective = "\t.file\t";
  const std::string ptx =
      try_read_file(join_path(step.work_folder, step.inputs.front())).value_or("");
  Words sources;
  for (size_t at = 0; (at = ptx.find(kDirective, at)) != std::string::npos; ++at) {
    const std::string_view line = std::string_view(ptx).substr(at, ptx.find('\n', at) - at);
    const size_t name = line.find('"') + 1;
    sources.push_back(LineMarker{.quoted = line.substr(name, line.rfind('"') - name)}.path());
  }
  return sources;
}

}  // namespace

Accesses accesses_of_nvidia_tool(const Step& step) {
  Accesses accesses{.programs = {step.command.program}, .dated = sources_in_line_table(step)};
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
  accesses.read = accesses.read + compile.unread_files;
  return accesses;
}

}  // namespace cubake
