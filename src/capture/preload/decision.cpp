#include "capture/preload/decision.h"

#include <fcntl.h>
#include <unistd.h>

#include "capture/preload/child_environment.h"

namespace cubake {
namespace {

// This avoids stat, which would need glibc 2.33.
bool is_program(const char* path) {
  if (::access(path, X_OK) != 0) return false;
  const int folder = ::open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (folder >= 0) ::close(folder);
  return folder < 0;
}

// Python and shells try one path after another, and each miss must fail as it would have.
bool locate(std::string_view program, Lookup lookup, Role role, FixedText& call) {
  const char tag = static_cast<char>(role);
  const auto found_in = [&](std::string_view folder) {
    return call.assign({{&tag, 1}, folder, folder.empty() ? "" : "/", program}) &&
           is_program(call.c_str() + 1);
  };
  if (lookup == Lookup::kAsGiven || program.find('/') != program.npos) return found_in("");
  const char* variable = variable_value("PATH");
  std::string_view path = variable == nullptr ? "/bin:/usr/bin" : variable;
  while (true) {
    const size_t end = std::min(path.find(':'), path.size());
    if (found_in({path.data(), end})) return true;
    if (end == path.size()) return false;
    path.remove_prefix(end + 1);
  }
}

bool is_shell_call(std::string_view program, Strings argv) {
  return program == "/bin/sh" && argv != nullptr && argv[0] != nullptr && argv[1] != nullptr &&
         std::string_view(argv[1]) == "-c" && argv[2] != nullptr && argv[3] == nullptr;
}

// The real build runs everything again, so the look-ahead process keeps to programs that change
// nothing.
bool look_ahead_may_run(std::string_view program, Role role) {
  return role == Role::kCompiler || role == Role::kNinja ||
         (role == Role::kUnwatched && !is_compiler_cache_name(program)) ||
         is_among(after_last('/', program), {"which", "pkg-config", "uname"});
}

}  // namespace

bool launch_is_there() {
  const PreloadState& state = preload_state();
  const bool under_wide_ninja =
      !state.context.view().ends_with(",0") && look_ahead_folder().empty();
  return (under_wide_ninja || ::access(state.folder.c_str(), X_OK) == 0) &&
         ::access(state.client.c_str(), X_OK) == 0;
}

bool is_look_ahead_process() {
  return preload_state().look_ahead.empty() && !look_ahead_folder().empty();
}

Decision decide(const char* program, Lookup lookup, Strings argv) {
  Decision decision;
  if (!launch_is_there()) {
    decision.role = Role::kUnwatched;
    decision.refused = !look_ahead_folder().empty();
    return decision;
  }
  decision.role = role_of(program, argv);
  if (preload_state().in_ninja && is_shell_call(program, argv)) {
    decision.lone_compile = is_lone_compiler_call(argv[2]);
    if (!decision.lone_compile) decision.role = Role::kEdge;
  }
  decision.refused = is_look_ahead_process() && !look_ahead_may_run(program, decision.role);
  if (goes_to_client(decision.role) && !locate(program, lookup, decision.role, decision.call)) {
    decision.role = Role::kOther;
  }
  return decision;
}

}  // namespace cubake
