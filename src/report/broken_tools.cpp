#include "report/broken_tools.h"

#include <fmt/format.h>

#include "support/files.h"
#include "toolchain/host_compilers.h"
#include "toolchain/remedies.h"

namespace cubake {
namespace {

struct Part {
  std::string_view name;
  std::string_view debian_package;
  std::string_view fedora_package;
};

// Programs, headers and libraries that every C++ compiler needs.
constexpr Part kHostParts[] = {{"cc1plus", "g++", "gcc-c++"},
                               {"cc1", "gcc", "gcc"},
                               {"as", "binutils", "binutils"},
                               {"ld", "binutils", "binutils"},
                               {"cstddef", "g++", "gcc-c++"},
                               {"cmath", "g++", "gcc-c++"},
                               {"cstdlib", "g++", "gcc-c++"},
                               {"new", "g++", "gcc-c++"},
                               {"bits/c++config.h", "g++", "gcc-c++"},
                               {"stdc++", "g++", "gcc-c++"},
                               {"stdio.h", "libc6-dev", "glibc-devel"},
                               {"stdlib.h", "libc6-dev", "glibc-devel"},
                               {"features.h", "libc6-dev", "glibc-devel"},
                               {"crti.o", "libc6-dev", "glibc-devel"},
                               {"crt1.o", "libc6-dev", "glibc-devel"},
                               {"Scrt1.o", "libc6-dev", "glibc-devel"}};

// gcc's quotation marks depend on the locale.
bool lacks(std::string_view part, std::string_view error) {
  for (const std::string_view verb : {"cannot execute ", "error trying to exec ", "cannot find "}) {
    std::string name(text_after(error, verb, ":"));
    std::erase_if(
        name, [](unsigned char c) { return c >= 0x80 || contains("'\"` ", std::string(1, c)); });
    if (name == part) return true;
  }
  return false;
}

std::string nvcc_part_in(std::string_view error) {
  for (const std::string name : {"cudafe++", "cicc", "ptxas", "fatbinary", "nvlink", "bin2c"}) {
    if (contains_any(error,
                     {name + ": not found", name + ": command not found", name + ": No such file"}))
      return name;
  }
  // nvcc itself asks for this header, from a folder that its profile names.
  if (error.starts_with("<command-line>") && contains(error, "cuda_runtime.h"))
    return "cuda_runtime.h";
  if (error.starts_with("cc1plus") && contains(error, "cuda_runtime.h")) return "cuda_runtime.h";
  return contains(error, "libdevice") && contains_any(error, {"not found", "No such file"})
             ? "libdevice"
             : "";
}

Remedy another_toolkit(const std::string& broken_nvcc, const Environment& env) {
  const auto python = find_python(env);
  std::vector<Toolkit> others = find_toolkits(env, python);
  std::erase_if(others, [&](const Toolkit& other) {
    return real_path(other.nvcc()) == real_path(broken_nvcc);
  });
  return get_toolkit(python && python->torch ? python->torch->cuda : std::nullopt, others, python,
                     env);
}

std::optional<Cause> broken_toolkit(const CommandRecord& command, std::string_view error,
                                    const Environment& env) {
  if (command.argv.empty()) return std::nullopt;
  const std::string nvcc =
      find_program(command.argv.front(), env.get("PATH"), command.cwd).value_or("");
  const std::string part = nvcc_part_in(error);
  if (!part.empty() && base_name(nvcc) == "nvcc" && !exists(folder_of(nvcc) + "/nvcc.profile")) {
    return Cause{"broken_toolkit",
                 fmt::format("{} finds no {}, because it was copied or linked out of its toolkit",
                             nvcc, part),
                 "call the nvcc in the toolkit's own bin folder", true};
  }
  std::string text;
  if (!part.empty()) text = "the CUDA toolkit has no " + part;
  for (const std::string name : {"cudafe++", "cicc", "ptxas", "fatbinary", "nvlink"}) {
    if (contains_any(error, {name + ": Permission denied", name + ": Exec format error",
                             name + ": cannot execute", name + ": Syntax error"})) {
      text = "the CUDA toolkit's " + name + " is damaged, or may not be run";
    }
  }
  if (contains(error, "Unsupported .version") && extension_of(command.source) != ".ptx") {
    text = "the toolkit's ptxas is older than its cicc";
  }
  if (contains(error, "CUDA compiler and CUDA toolkit headers are incompatible") ||
      contains(error, "macro \"__cudaLaunch\"")) {
    text = "the CUDA headers that it finds are from another version than nvcc";
  }
  if (text.empty()) return std::nullopt;
  return Cause{"broken_toolkit", text, another_toolkit(nvcc, env).text(), true};
}

}  // namespace

std::optional<Cause> broken_tool(const CommandRecord& command, std::string_view error,
                                 std::string_view header, std::string_view library,
                                 const Environment& env) {
  if (auto cause = broken_toolkit(command, error, env)) return cause;
  if (contains(command.output, "Failed to preprocess host compiler properties")) {
    const std::string host = nvcc_host_compiler(command.argv, env);
    if (!find_program(host, env.get("PATH"), command.cwd)) {
      return Cause{"broken_compiler", fmt::format("nvcc's host compiler, {}, is not there", host),
                   "install it, or correct -ccbin, CC or NVCC_CCBIN", true};
    }
  }
  if (contains(error, "error while loading shared libraries: ")) {
    return Cause{
        "broken_compiler",
        fmt::format("{} cannot start without {}", base_name(error.substr(0, error.find(": "))),
                    text_after(error, "shared libraries: ", ":")),
        "install that program again, or add the library's folder to LD_LIBRARY_PATH", true};
  }
  // C has none of C++'s parts, and these options leave them out on purpose.
  const bool is_on_purpose =
      extension_of(command.source) == ".c" || any_starts_with(command.argv, {"-nostd"});
  for (const Part& part : kHostParts) {
    const bool is_file =
        is_one_of(part.name, {header, library}) && !(is_on_purpose && part.debian_package == "g++");
    if (!is_file && !lacks(part.name, error)) continue;
    return Cause{
        "broken_compiler",
        fmt::format("the host compiler is not complete: it has no {}", part.name),
        fmt::format("put a complete one first on PATH, or install {}: {}", part.debian_package,
                    system_install(part.debian_package, part.fedora_package, env)),
        true};
  }
  return std::nullopt;
}

}  // namespace cubake
