#include "report/causes.h"

#include <fmt/format.h>

#include <csignal>

#include "report/broken_tools.h"
#include "report/import_causes.h"
#include "report/missing_nvcc.h"
#include "report/toolchain_causes.h"
#include "run/shortage.h"
#include "support/files.h"
#include "toolchain/host_compilers.h"
#include "toolchain/translations.h"

namespace cubake {
namespace {

// Each "12.4" or "12.4.1" that stands alone, in order.
Words versions_in(std::string_view text) {
  Words versions;
  for (std::string_view word : split_fields(text, " ()',<>=")) {
    if (word.ends_with('.')) word.remove_suffix(1);
    if (contains(word, ".") && word.find_first_not_of("0123456789.") == std::string_view::npos) {
      versions.emplace_back(word);
    }
  }
  return versions;
}

std::optional<Cause> lack_of_room(std::string_view error) {
  if (contains_any(error, {"No space left on device", "Disk quota exceeded"})) {
    return Cause{"disk_full", "a disk is full",
                 "make room in the build folder or TMPDIR (`df -h` shows which is full), or set "
                 "TMPDIR to a larger disk; `cubake cache clear` frees the cache"};
  }
  if (error.starts_with("MemoryError") || error == "Killed" || says_out_of_memory(error) ||
      contains_any(error, {"std::bad_alloc", "Cannot allocate memory"})) {
    return Cause{"out_of_memory", "the build ran out of memory",
                 "close other programs, or give the machine or container more memory or swap"};
  }
  return std::nullopt;
}

std::string_view missing_header_in(std::string_view error) {
  if (contains(error, "cannot open source file")) return text_after(error, "source file \"", "\"");
  if (error.ends_with("' file not found")) return text_after(error, "error: '", "'");
  const size_t end = error.rfind(": No such file or directory");
  const size_t start = error.find(": fatal error: ");
  // `cc1plus: fatal error: a.cpp: No such file` has no line number: the source itself is missing.
  if (end == std::string_view::npos || start == 0 || start >= end || end < start + 15 ||
      !parse_number<int>(error.substr(start - 1, 1)) || contains(error, "opening ")) {
    return {};
  }
  return error.substr(start + 15, end - start - 15);
}

Cause missing_header(std::string_view header) {
  Cause cause{"missing_header", fmt::format("the header {} is not on the include path", header)};
  if (header == "Python.h") {
    cause.fix = "install Python's development files (python3-dev or python3-devel)";
  } else if (starts_with_any(header, {"cutlass/", "cute/", "glm/"})) {
    cause.fix = "it usually comes from a git submodule: git submodule update --init --recursive";
  } else if (starts_with_any(header, {"cuda", "cublas", "cusparse", "cusolver", "curand", "cufft",
                                      "cudnn", "nccl", "nv/", "crt/", "cub/", "thrust/"})) {
    cause.fix = "install that part of the CUDA toolkit, or set CUDA_HOME to a complete toolkit";
    cause.in_toolchain = true;
  } else {
    cause.fix = "install the package that has it, or add its folder to CPATH";
  }
  return cause;
}

std::string_view missing_library_in(std::string_view error) {
  for (const std::string_view opening :
       {"cannot find -l", "unable to find library -l", "library not found: "}) {
    if (contains(error, opening)) return text_after(error, opening, ": ");
  }
  return {};
}

Cause missing_library(std::string_view name, const Environment& env) {
  Cause cause{"missing_library", fmt::format("the linker finds no library for -l{}", name),
              fmt::format("install the package that has lib{}.so, or add its folder to "
                          "LIBRARY_PATH",
                          name)};
  if (name == "cuda") {
    cause.fix = "with no driver installed, add the toolkit's lib64/stubs folder to LIBRARY_PATH";
  }
  if (const std::string fix = name == "cudart" ? cudart_fix(env) : ""; !fix.empty())
    cause.fix = fix;
  cause.in_toolchain = starts_with_any(name, {"cuda", "cublas", "cusparse", "cudnn", "nvrtc"});
  return cause;
}

Cause unknown_target(std::string_view who, std::string_view target) {
  return {"unknown_target", fmt::format("{} does not know the GPU target {}", who, target),
          "list only targets that it knows, as in TORCH_CUDA_ARCH_LIST='8.0;9.0' (`nvcc "
          "--list-gpu-arch` shows the toolkit's), or use a version that has this one",
          true};
}

Cause missing_torch(bool isolated) {
  if (!isolated) {
    return {"no_torch", "torch is not installed for this Python", "pip install torch", true};
  }
  return {"torch_hidden_by_isolation",
          "the package imports torch to build, and build isolation hides the installed torch",
          "install torch first, then add --no-build-isolation to the install command"};
}

}  // namespace

Cause undefined_symbol() {
  return {"undefined_symbol", "none of the linked objects and libraries defines a symbol",
          "add the source or the -l option that defines it"};
}

std::optional<Cause> cause_of(const CommandRecord& command, std::string_view first_error,
                              const Environment& env) {
  const std::string error = in_english(first_error);
  // A process that is killed cannot say so; its parent's status is the only trace.
  const bool killed = command.status.shell_code() == 128 + SIGKILL;
  if (auto cause = lack_of_room(killed ? "Killed" : error)) {
    if (cause->kind == "out_of_memory") {
      cause->text = fmt::format("{} needs more memory than is free", base_name(command.source));
      if (killed || contains_any(error, {"Killed", "signal 9"})) {
        cause->text = "a process was killed, almost surely for running out of memory";
      }
    }
    return cause;
  }
  if (contains(error, "unsupported GNU version")) {
    const auto newest = parse_number<int>(text_after(error, "later than ", " ."));
    const std::string compiler = nvcc_host_compiler(command.argv, env);
    if (newest) return gcc_too_new(compiler_version(compiler, env), *newest, env);
  }
  if (contains_any(error, {"Unsupported gpu architecture", "for option 'gpu-"})) {
    return unknown_target("this nvcc", text_after(error, "'", "'"));
  }
  if (contains_any(error, {"nvcc: not found", "nvcc: command not found", "nvcc: No such file"}) ||
      names_missing_nvcc(command, env)) {
    return no_nvcc(env);
  }
  const std::string_view header = missing_header_in(error);
  const std::string_view library = missing_library_in(error);
  if (auto cause = broken_tool(command, error, header, library, env)) return cause;
  if (!header.empty()) return missing_header(header);
  if (!library.empty()) return missing_library(library, env);
  if (contains_any(error,
                   {"undefined reference to", "undefined symbol", "Undefined reference to"})) {
    return undefined_symbol();
  }
  return std::nullopt;
}

std::optional<Cause> cause_of(const PythonFailure& failure, const Environment& env) {
  const std::string_view error = failure.exception;
  if (contains(error, "CUDA error")) return std::nullopt;  // Its memory is not the build's.
  if (auto cause = lack_of_room(error)) return cause;
  if (error == "ModuleNotFoundError: No module named 'torch'") {
    return missing_torch(failure.isolated);
  }
  if (error.starts_with("IndexError") && failure.function == "_get_cuda_arch_flags") {
    return Cause{"empty_target_list",
                 "no GPU is visible and TORCH_CUDA_ARCH_LIST is not set, so torch has no target",
                 "name the GPUs to build for, as in TORCH_CUDA_ARCH_LIST='8.0;9.0' (A100 and H100)",
                 true};
  }
  if (contains(error, "Unknown CUDA arch")) {
    return unknown_target("this torch", text_after(error, "arch (", ")"));
  }
  const Words versions = versions_in(error);
  if (contains(error, "mismatches the version that was used to compile") && versions.size() >= 2) {
    return toolkit_mismatch(versions[0], versions[1], with_python_of(failure.place, env));
  }
  if (contains(error, "greater than the maximum required version by CUDA") && !versions.empty()) {
    // torch gives an exclusive bound: (>=6.0.0, <12.0).
    const auto bound = parse_number<int>(text_after(error, ", <", ".)"));
    if (bound && *bound > 0) return gcc_too_new(versions[0], *bound - 1, env);
  }
  if (contains_any(error, {"CUDA_HOME environment variable is not set", "CUDA was not found on the",
                           "nvcc not found", "nvcc was not found"}) ||
      (error.starts_with("FileNotFoundError") && error.ends_with("nvcc'"))) {
    return no_nvcc(with_python_of(failure.place, env));
  }
  return cause_of_failed_import(error);
}

}  // namespace cubake
