#include "shortcut/shared_start/known_commands.h"

#include "compiler/compilers.h"
#include "support/files.h"

namespace cubake {
namespace {

// The name of an `-f` or `-m` option, without its `no-` and its value.
std::string_view switch_in(std::string_view option) {
  option.remove_prefix(option.substr(2).starts_with("no-") ? 5 : 2);
  return option.substr(0, option.find('='));
}

bool is_known_feature(std::string_view name) {
  // clang-format off
  return is_one_of(name, {
      "PIC", "PIE", "pic", "pie", "plt", "common", "semantic-interposition", "visibility",
      "visibility-inlines-hidden", "function-sections", "data-sections", "gnu-unique", "use-ld",
      "exceptions", "rtti", "permissive", "abi-version", "abi-compat-version", "signed-char",
      "unsigned-char", "sized-deallocation", "aligned-new", "threadsafe-statics", "openmp",
      "openmp-simd", "wrapv", "strict-overflow", "strict-aliasing", "delete-null-pointer-checks",
      "stack-protector", "stack-protector-strong", "stack-protector-all", "stack-clash-protection",
      "cf-protection", "omit-frame-pointer", "asynchronous-unwind-tables", "unwind-tables",
      "inline", "inline-functions", "tree-vectorize", "unroll-loops", "fast-math", "math-errno",
      "trapping-math", "finite-math-only", "unsafe-math-optimizations", "fp-contract",
      "template-depth", "template-backtrace-limit", "constexpr-depth", "constexpr-ops-limit",
      "max-errors", "diagnostics-color", "diagnostics-show-option", "random-seed",
      "file-prefix-map", "macro-prefix-map", "debug-prefix-map"});
  // clang-format on
}

bool is_known_machine(std::string_view name) {
  return is_one_of(name, {"64", "arch", "tune", "cpu", "cmodel", "fma", "f16c", "bmi", "bmi2",
                          "popcnt", "lzcnt", "ssse3", "omit-leaf-frame-pointer"}) ||
         starts_with_any(name, {"sse", "avx", "amx-"});
}

bool is_known_option(std::string_view option) {
  if (option.starts_with("-f")) {
    return is_known_feature(switch_in(option)) || option == "-fmessage-length=0";
  }
  if (option.starts_with("-m")) return is_known_machine(switch_in(option));
  if (option.starts_with("-W")) {
    // Other -W options with a comma pass options to another tool. gcc reports unused macros only in
    // the main file.
    return option.starts_with("-Wl,") ||
           (!contains(option, ",") && !option.ends_with("unused-macros"));
  }
  return is_one_of(option, {"-w", "-pipe", "-pthread", "-ansi", "-pedantic", "-pedantic-errors",
                            "-shared", "-rdynamic", "-g", "-g0", "-g1", "-g2", "-ggdb", "-gz"}) ||
         (starts_with_any(option, {"-D", "-U", "-I", "-L", "-l", "-B", "-O",
                                   "-std=", "--std=", "-gdwarf-", "-isystem", "-iquote",
                                   "-idirafter", "-isysroot", "--sysroot=", "--param=ggc-"}) &&
          option != "-I-");
}

}  // namespace

bool is_known_as_error(std::string_view option) {
  if (!option.starts_with("-W") || starts_with_any(option, {"-Wno-", "-Wl,"})) return true;
  option.remove_prefix(option.starts_with("-Werror=") ? 8 : 2);
  return starts_with_any(option, {"format", "unused", "implicit"}) ||
         is_one_of(option, {"error", "all", "extra", "pedantic", "sign-compare", "return-type",
                            "unreachable-code", "strict-prototypes", "shadow", "conversion"});
}

bool runs_gcc(const Command& command) {
  const auto allows_it = [](std::string_view path) {
    const Compiler* compiler = compiler_named(base_name(path));
    return compiler == nullptr || compiler->traits.can_share_headers;
  };
  return allows_it(command.program) && allows_it(real_path(command.program).value_or(""));
}

bool are_known_options(const Words& flags) {
  const bool all_are_errors = std::ranges::count(flags, "-Werror") != 0;
  for (size_t i = 1; i < flags.size(); ++i) {
    std::string option = flags[i];
    const bool is_long = is_one_of(option, {"--param", "--sysroot"});
    if (is_long || is_one_of(option, {"-D", "-U", "-I", "-L", "-l", "-B", "-isystem", "-iquote",
                                      "-idirafter", "-isysroot"})) {
      if (++i == flags.size()) return false;
      option += (is_long ? "=" : "") + flags[i];
    }
    if (!is_known_option(option)) return false;
    const bool is_error = all_are_errors || option.starts_with("-Werror=");
    if (is_error && !is_known_as_error(option)) return false;
  }
  return true;
}

bool are_known_preprocessor_options(const Words& flags) {
  Words others;
  for (size_t i = 0; i < flags.size(); ++i) {
    if (is_one_of(flags[i], {"-x", "-include"})) {
      ++i;
    } else if (flags[i] != "-E") {
      others.push_back(flags[i]);
    }
  }
  return are_known_options(others);
}

bool is_plain_name(std::string_view path) {
  return std::all_of(path.begin(), path.end(), [](char c) {
    return c >= ' ' && c <= '~' && !contains("\"\\?", {&c, 1});
  });
}

}  // namespace cubake
