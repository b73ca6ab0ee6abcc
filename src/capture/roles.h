#pragma once
// What capture does with a command, judged by its name and arguments alone. The preloaded library
// runs this between vfork and exec, so nothing here allocates, throws or needs libstdc++.

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace cubake {

enum class Role : char {
  kOther = 'o',            ///< Runs as it is, and its children are watched.
  kUnwatched = 'u',        ///< Runs as it is, without capture: a probe, or a cache's own command.
  kCompiler = 'c',         ///< This one and those below go to the client.
  kNinja = 'n',            ///< A run that may start edges.
  kEdge = 'e',             ///< ninja's `sh -c` of anything but a lone compiler call.
  kMakeOfTarget = 'm',     ///< The make that builds one target of a CMake project.
  kInstaller = 'i',        ///< A pip or uv that may install packages.
  kUnknownCompiler = 'x',  ///< Runs as kOther does, after a note.
};

constexpr bool goes_to_client(Role role) {
  return role != Role::kOther && role != Role::kUnwatched;
}

constexpr std::string_view after_last(char separator, std::string_view text) {
  text.remove_prefix(text.rfind(separator) + 1);
  return text;
}

constexpr bool is_among(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), word) != choices.end();
}

/// "gcc" for "/usr/bin/gcc-12", and for "gcc.real", which has made way for a wrapper.
constexpr std::string_view unversioned_name(std::string_view path) {
  std::string_view name = after_last('/', path);
  for (const std::string_view suffix : {".real", "-real", "_real", ".orig", ".original"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  const std::string_view version = after_last('-', name);
  if (version.size() < name.size() && !version.empty() &&
      version.find_first_not_of("0123456789.") == std::string_view::npos) {
    name.remove_suffix(version.size() + 1);
  }
  return name;
}

/// With any target prefix and version. A prefix has a dash inside, which sets
/// `x86_64-linux-gnu-cc` apart from tools such as `afl-gcc` and `run-clang`; the compiler that
/// such a tool calls is captured instead.
constexpr bool is_compiler_name(std::string_view path) {
  const std::string_view name = unversioned_name(path);
  return std::count(name.begin(), name.end(), '-') != 1 &&
         is_among(after_last('-', name), {"nvcc", "gcc", "g++", "cc", "c++", "clang", "clang++"});
}

constexpr bool is_compiler_cache_name(std::string_view path) {
  return is_among(after_last('/', path), {"ccache", "sccache"});
}

constexpr bool is_ninja_name(std::string_view path) {
  return is_among(unversioned_name(path), {"ninja", "ninja-build"});
}

constexpr bool is_make_name(std::string_view path) {
  return is_among(unversioned_name(path), {"make", "gmake"});
}

/// `[-s] -f X.dir/build.make X.dir/build`, as CMake's makefiles call each other.
constexpr bool builds_cmake_target(const char* const* arguments) {
  if (*arguments != nullptr && std::string_view(*arguments) == "-s") ++arguments;
  for (const std::string_view end : {"-f", ".dir/build.make", ".dir/build"}) {
    if (*arguments == nullptr || !std::string_view(*arguments++).ends_with(end)) return false;
  }
  return *arguments == nullptr;
}

constexpr bool is_probe_option(std::string_view word) {
  return word.starts_with('-') &&
         (is_among(word, {"--version", "-V", "-E", "--preprocess", "-M", "-MM", "-dumpversion",
                          "-dumpfullversion", "-dumpmachine", "-dumpspecs", "--dryrun", "-dryrun",
                          "-###", "-h", "-arch-ls", "-code-ls", "-cc1"}) ||
          word.starts_with("-print-") || word.starts_with("--print-") ||
          word.starts_with("--help") || word.starts_with("--list-gpu-"));
}

/// Between a cache and its compiler: another cache, or a setting such as `debug=true`.
constexpr bool is_cache_preamble(std::string_view word) {
  return is_compiler_cache_name(word) || word.find('=') < word.find('/');
}

/// `arguments` are those after the compiler's name, up to a null.
constexpr Role role_of_compiler_call(const char* const* arguments) {
  bool has_work = false;
  for (; *arguments != nullptr; ++arguments) {
    if (is_probe_option(*arguments)) return Role::kUnwatched;
    has_work = has_work || std::string_view(*arguments) != "-v";
  }
  return has_work ? Role::kCompiler : Role::kUnwatched;
}

/// `-c` and `-o NAME.o`, with no known compiler among the arguments, as a launcher would have.
constexpr bool looks_like_compile(const char* const* arguments) {
  bool compiles = false;
  bool writes_object = false;
  for (std::string_view previous; *arguments != nullptr; previous = *arguments++) {
    const std::string_view word = *arguments;
    const bool may_be_program = !word.starts_with('-') && previous != "-x" && previous != "-ccbin";
    if (may_be_program && is_compiler_name(word)) return false;
    compiles = compiles || word == "-c";
    writes_object = writes_object || (previous == "-o" && word.ends_with(".o"));
  }
  return compiles && writes_object;
}

constexpr bool is_installer_call(std::string_view program, const char* const* arguments) {
  const std::string_view name = after_last('/', program);
  bool is_pip = name.starts_with("pip") && name.find_first_not_of("0123456789.", 3) == name.npos;
  if (!is_pip && name != "uv" && !name.starts_with("python")) return false;
  for (; *arguments != nullptr; ++arguments) {
    const std::string_view word = after_last('/', *arguments);
    if (name == "uv" ? is_among(word, {"install", "sync", "add", "remove", "run"})
                     : is_pip && word == "install") {
      return true;
    }
    is_pip = is_pip || is_among(word, {"pip", "pip3", "-mpip", "pip.pyz", "__pip-runner__.py"});
  }
  return false;
}

/// Never kEdge: only the caller knows whether it is ninja.
constexpr Role role_of(std::string_view program, const char* const* argv) {
  if (argv == nullptr || argv[0] == nullptr) return Role::kOther;
  const char* const* rest = argv + 1;
  if (is_compiler_name(program)) return role_of_compiler_call(rest);
  if (is_compiler_cache_name(program)) {
    while (*rest != nullptr && is_cache_preamble(*rest)) ++rest;
    if (*rest == nullptr || !is_compiler_name(*rest)) return Role::kUnwatched;
    return role_of_compiler_call(rest + 1);
  }
  const std::string_view first = *rest == nullptr ? "" : *rest;
  if (is_ninja_name(program)) return first == "--version" ? Role::kUnwatched : Role::kNinja;
  if (is_make_name(program) && builds_cmake_target(rest)) return Role::kMakeOfTarget;
  if (is_installer_call(program, rest)) return Role::kInstaller;
  // It would list the preloaded library as one that the program needs.
  if (after_last('/', program) == "ldd") return Role::kUnwatched;
  const bool is_nested_launch = after_last('/', program) == "cubake";
  return !is_nested_launch && looks_like_compile(rest) ? Role::kUnknownCompiler : Role::kOther;
}

/// True if `sh` would run at most one program for `line`.
constexpr bool is_simple_shell_line(std::string_view line) {
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (quote == '\'') {
      if (c == '\'') quote = 0;
    } else if (c == '\\') {
      ++i;
    } else if (c == '"' || (c == '\'' && quote == 0)) {
      quote = quote == 0 ? c : '\0';
    } else if (std::string_view(quote == 0 ? "$`;&|()\n" : "$`").find(c) != line.npos) {
      return false;
    }
  }
  return quote == 0;
}

/// True if the shell line surely does nothing but one call that goes to the engine.
constexpr bool is_lone_compiler_call(std::string_view line) {
  if (!is_simple_shell_line(line)) return false;
  bool compiler_seen = false;
  while (!line.empty()) {
    const std::string_view word(line.data(), std::min(line.find_first_of(" \t"), line.size()));
    line.remove_prefix(std::min(word.size() + 1, line.size()));
    if (compiler_seen) {
      if (is_probe_option(word)) return false;
    } else if (!word.empty()) {
      if (word.find_first_of("='\"\\<>#") != word.npos) return false;
      compiler_seen = is_compiler_name(word);
      if (!compiler_seen && !is_compiler_cache_name(word)) return false;
    }
  }
  return compiler_seen;
}

}  // namespace cubake
