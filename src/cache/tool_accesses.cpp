#include "cache/tool_accesses.h"

#include <fcntl.h>

#include "plan/nvidia_tools.h"
#include "support/fd.h"
#include "support/files.h"

namespace cubake {
namespace {

void note_looked_for(Accesses& accesses, const std::string& folder, std::string_view name) {
  const std::string path = join_path(folder, name);
  (exists(path) ? accesses.read : accesses.absent).push_back(path);
}

}  // namespace

std::string script_text(const std::string& program) {
  const Fd file(::open(program.c_str(), O_RDONLY | O_CLOEXEC));
  std::string start(2, '\0');
  if (::read(file.get(), start.data(), start.size()) != 2 || start != "#!") return "";
  return read_all(file.get());
}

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

Accesses accesses_of_driver(const Compile& compile) {
  const std::string& program = compile.original.program;
  Accesses accesses{.programs = {program}};
  if (compile.compiler != Compiler::kNvcc) return accesses;
  for (const std::string& path : {program, real_path(program).value_or(program)}) {
    note_looked_for(accesses, folder_of(path), "nvcc.profile");
  }
  return accesses;
}

Accesses accesses_of_wrapped_driver(const Compile& compile, const Step& step) {
  Accesses accesses;
  const std::string here = step.command.env.get("_HERE_");
  if (here.empty() || script_text(compile.original.program).empty()) return accesses;
  for (const char* name : {"nvcc", "nvcc.profile"}) note_looked_for(accesses, here, name);
  return accesses;
}

}  // namespace cubake
