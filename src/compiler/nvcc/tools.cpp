#include "compiler/nvcc/tools.h"

#include "support/files.h"

namespace cubake {

bool is_read_by_nvidia_tools(std::string_view variable) {
  return is_one_of(variable,
                   {"SOURCE_DATE_EPOCH", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES",
                    "NOCOLOR", "USR_INCLUDE", "LLVM_OVERRIDE_PRODUCER", "DUMP_KNOBS_TO_FILE"}) ||
         starts_with_any(variable, {"NVVM", "NV_NVVM", "LIBNVVM", "CICC_", "PTXAS_", "EDG_"});
}

bool is_tool_flags_variable(std::string_view variable) {
  return is_one_of(variable, {"CUDAFE_FLAGS", "PTXAS_FLAGS", "OCG_FLAGS", "NVVM_FLAGS",
                              "NVASM_FLAGS", "LLVMC_FLAGS", "LLVMDIS_FLAGS"});
}

std::string first_unknown_tool_option(std::string_view list) {
  static const std::vector<std::string_view> known = split_fields(
      // ptxas, and cicc's -O.
      "O O0 O1 O2 O3 opt-level Ofast-compile Ofc allow-expensive-optimizations compile-only c "
      "compile-as-tools-patch astoolspatch compiler-annotations annotate def-load-cache dlcm "
      "def-store-cache dscm force-load-cache flcm force-store-cache fscm device-debug g "
      "device-function-maxrregcount func-maxrregcount device-stack-protector fmad "
      "disable-optimizer-constants disable-optimizer-consts disable-warnings w entry e "
      "dont-merge-basicblocks no-bb-merge extensible-whole-program ewp generate-line-info lineinfo "
      "legacy-bar-warp-wide-behavior make-errors-visible-at-exit maxntid maxrregcount minnctapersm "
      "optimize-float-atomics opt-fp-atomics override-directive-values position-independent-code "
      "pic preserve-relocs register-usage-level regUsageLevel return-at-end ret-end sanitize "
      "sp-bounds-check split-compile verbose v warning-as-error Werror abi "
      // cudafe++
      "display_error_number no_display_error_number promote_warnings no_warnings remarks "
      "brief_diagnostics error_limit "
      // fatbinary
      "compress compress-all compress-mode");
  for (const std::string_view word : split_fields(list, ", \t'\"")) {
    if (word.starts_with('@')) return std::string(word);
    if (!word.starts_with('-')) continue;
    std::string_view name = word.substr(0, word.find('='));
    name.remove_prefix(name.starts_with("--") ? 2 : 1);
    if (std::ranges::find(known, name) == known.end() &&
        !starts_with_any(name, {"diag_", "warn-", "suppress-"})) {
      return std::string(word);
    }
  }
  return "";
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
