#include "cluster/action.h"

#include "compiler/nvcc/tools.h"
#include "elf/elf_file.h"
#include "support/files.h"

namespace cubake {
namespace {

bool names_file_outside_work_folder(const Step& step) {
  return std::ranges::any_of(paths_named_by(step), [&](const std::string& path) {
    return contains(path, "/") || exists(join_path(step.command.cwd, path));
  });
}

// Debug information holds the current folder, which can be put right only in the text of PTX. For
// its line tables, ptxas also looks up each source's size and time.
bool describes_this_machine(const Words& argv) {
  const auto has = [&](std::initializer_list<std::string_view> options) {
    return std::any_of(argv.begin(), argv.end(),
                       [&](const std::string& word) { return is_one_of(word, options); });
  };
  return has({"-g", "--device-debug", "-show-src", "--generate-line-info", "-lineinfo"}) ||
         (has({"-generate-line-info"}) && has({"-lto", "-olto", "--emit-optix-ir"}));
}

}  // namespace

std::optional<RemoteAction> action_of(const Step& step) {
  const Command& command = step.command;
  if (!is_heavy_tool(name_of(step.kind)) || step.outputs.empty() ||
      // A script runs other programs, which would not travel with it.
      !starts_like_elf(command.program) || names_file_outside_work_folder(step) ||
      describes_this_machine(command.argv)) {
    return std::nullopt;
  }
  RemoteAction action{.program = join_path("bin", base_name(command.program)),
                      .argv = command.argv,
                      .cwd = real_path(command.cwd).value_or(command.cwd),
                      .work_folder = step.work_folder,
                      .inputs = step.inputs,
                      .outputs = step.outputs};
  action.tools[action.program] = command.program;
  for (const std::string& entry : command.env.entries()) {
    const std::string name = entry.substr(0, entry.find('='));
    if (is_read_by_nvidia_tools(name)) action.variables[name] = command.env.get(name);
  }
  if (const std::string library = libdevice_of(step); exists(library)) {
    action.tools["libdevice/libdevice.10.bc"] = library;
    action.tool_variables["NVVMIR_LIBRARY_DIR"] = "libdevice";
  }
  return action;
}

}  // namespace cubake
