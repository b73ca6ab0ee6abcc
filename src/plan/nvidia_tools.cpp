#include "plan/nvidia_tools.h"

#include "support/files.h"

namespace cubake {

bool is_read_by_nvidia_tools(std::string_view variable) {
  return is_one_of(variable, {"SOURCE_DATE_EPOCH", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE",
                              "LC_MESSAGES", "OCG_FLAGS"}) ||
         starts_with_any(variable, {"NVVM", "NV_NVVM", "LIBNVVM", "CICC_", "PTXAS_", "EDG_"});
}

Words paths_named_by(const Step& step) {
  const Words& argv = step.command.argv;
  Words paths;
  for (size_t i = 1; i < argv.size(); ++i) {
    const std::string_view word = argv[i];
    // The source and the generated files are only named, for the text of the outputs.
    if (argv[i - 1].ends_with("_name") || word.starts_with("--ident=")) continue;
    const std::string_view path =
        word.substr(word.find_first_of(word.starts_with('-') ? "=" : "@") + 1);
    if (!path.empty() && !is_inside(path, step.work_folder)) paths.emplace_back(path);
  }
  return paths;
}

std::string libdevice_of(const Step& step) {
  if (step.kind != StepKind::kDeviceCompile) return "";
  return step.command.env.get("NVVMIR_LIBRARY_DIR") + "/libdevice.10.bc";
}

}  // namespace cubake
