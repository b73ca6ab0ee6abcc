#include "cache/environment_inputs.h"

#include "cache/fields.h"
#include "cache/message_style.h"
#include "compiler/nvcc/tools.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {

bool is_keyed_variable(std::string_view name) {
  // The first two are already among the arguments. The third is a convention of packages.
  if (is_one_of(name, {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_THREADS"})) return false;
  if (only_styles_messages(name)) return false;
  return is_read_by_nvidia_tools(name) || name.ends_with("_INCLUDE_PATH") ||
         is_one_of(name, {"CPATH", "COMPILER_PATH", "INCLUDES", "SYSTEM_INCLUDES"}) ||
         name.starts_with("NVCC_") || is_tool_flags_variable(name);
}

bool is_harmless_variable(std::string_view name, bool links) {
  if (!links && is_one_of(name, {"LIBRARY_PATH", "LPATH"})) return true;
  return only_styles_messages(name) ||
         is_one_of(name, {"PATH", "PWD", "TMPDIR", "TMP", "TEMP", "MAKEFLAGS"});
}

std::string digest_of_variable(std::string_view name, const Environment& env,
                               const StableNames& names) {
  const std::optional<std::string_view> value = env.find(name);
  if (!value) return "";
  // These only say where to look. Any other value might end up in the result.
  const bool is_search_path =
      name.ends_with("_INCLUDE_PATH") ||
      is_one_of(name, {"CPATH", "COMPILER_PATH", "LIBRARY_PATH", "LD_LIBRARY_PATH", "NVCC_CCBIN",
                       "CICC_PATH", "NVVMIR_LIBRARY_DIR"});
  return std::string(bytes_of(digest_of(is_search_path ? names.stable_text(*value) : *value)));
}

std::string recorded_folder(const Command& command, const StableNames& names) {
  // Compilers prefer PWD if it leads to the same folder. The engine cannot check that for a path
  // such as /proc/self/cwd, so it takes that path to lead there.
  const std::string pwd = command.env.get("PWD");
  const bool same =
      contains(pwd, "/proc/") || (pwd.starts_with('/') && real_path(pwd) == real_path(command.cwd));
  return names.recorded_path(command.cwd) + '\0' + names.recorded_path(same ? pwd : command.cwd);
}

const std::string& this_processor() {
  static const std::string description = [] {
    const std::string text = try_read_file("/proc/cpuinfo").value_or("");
    std::string kept;
    for (const std::string_view line :
         split(std::string_view(text).substr(0, text.find("\n\n")), '\n')) {
      if (starts_with_any(line, {"vendor_id", "cpu family", "model", "flags", "cache size",
                                 "Features", "CPU ", "cpu\t"})) {
        kept.append(line);
      }
    }
    return kept;
  }();
  if (description.empty()) throw Error("the processor that `native` stands for is unknown");
  return description;
}

}  // namespace cubake
