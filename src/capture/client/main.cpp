// cubake-client. The preloaded library starts it in place of another program, with that program's
// own arguments. The Python hook runs it as
//
//     cubake-client --note TEXT
//     cubake-client --check-uv-run
//     cubake-client --announce SCRATCH SCRATCH_BUILD_TEMP REAL_BUILD_TEMP EARLY_PACKAGE
//     cubake-client --withdraw EARLY_PACKAGE

#include "capture/client/announce.h"
#include "capture/client/build_tools.h"
#include "capture/client/child.h"
#include "capture/client/installers.h"
#include "capture/client/submit.h"
#include "capture/client/unwrap.h"
#include "capture/roles.h"
#include "capture/session.h"
#include "capture/socket.h"
#include "capture/variables.h"
#include "compiler/known_tools.h"
#include "support/error.h"
#include "support/fd.h"
#include "support/files.h"
#include "support/process.h"

namespace cubake {
namespace {

// In each function, `command` has none of capture's variables, and `look_ahead` is the scratch
// folder during look-ahead, and otherwise empty.

ExitStatus stand_in_for_compiler(const Command& command, const Launch& launch,
                                 const std::string& look_ahead) {
  const std::optional<Command> compiler = without_compiler_cache(command);
  if (compiler && !is_known_tool(compiler->program)) {
    // It runs unchanged and under capture, so the command that it finally runs comes here too.
    Request request = make_request(RequestKind::kSlot, *compiler, launch);
    // A script sees this path as `$0`.
    if (join_path(command.cwd, compiler->argv[0]) == compiler->program) {
      request.command.program = compiler->argv[0];
    }
    request.text = compiler->program + " is a wrapper or an unknown compiler";
    if (!look_ahead.empty()) throw Error(request.text);
    return submit(request, launch);
  }
  if (look_ahead.empty()) {
    // A cache that picks the compiler itself runs whole, in a slot.
    if (!compiler) return submit(make_request(RequestKind::kSlot, command, launch), launch);
    return submit(make_request(RequestKind::kCompile, *compiler, launch), launch);
  }
  if (!compiler) throw Error("cannot find the compiler behind " + command.program);
  record_announcement(make_request(RequestKind::kAnnounce, *compiler, launch), look_ahead);
  return {};
}

void send_note(const std::string& text, const std::string& folder,
               RequestKind kind = RequestKind::kNote) {
  send_frame(connect_to_engine(folder), encode(Request{.kind = kind, .text = text}));
}

[[noreturn]] void become_unknown_compiler(Command command, const Launch& launch) {
  send_note(std::string(base_name(command.program)) +
                " is not nvcc, gcc or clang, so it runs as it is; only its calls of those gain",
            launch.folder);
  command.env = with_capture(command.env, launch);
  become(command);
}

ExitStatus stand_in(std::string_view call, const Words& argv, const Environment& env) {
  Command command{std::string(call.substr(1)), argv, "", without_capture(env)};
  const std::optional<Launch> launch = launch_of(env);
  const std::optional<std::string> cwd = real_path(".");
  if (!launch || !cwd) become(command);
  const auto role = static_cast<Role>(call[0]);
  command.cwd = *cwd;
  // A script sees this path as `$0`, and may hand it on to a compiler.
  if (role != Role::kUnknownCompiler && role != Role::kInstaller) {
    command.program = join_path(*cwd, command.program);
  }

  const std::string look_ahead = env.get(kLookAheadVariable);
  if (role == Role::kCompiler) return stand_in_for_compiler(command, *launch, look_ahead);
  if (role == Role::kNinja) become_ninja(command, *launch, look_ahead);
  if (!look_ahead.empty()) throw Error("the look-ahead process runs nothing but compilers");
  if (role == Role::kUnknownCompiler) become_unknown_compiler(command, *launch);
  if (role == Role::kInstaller) return run_installer(command, *launch, false);
  if (role == Role::kMakeOfTarget) become_make_of_target(command, *launch);
  return submit(make_request(RequestKind::kSlot, command, *launch), *launch);
}

void serve_hook(const Words& argv, const std::string& folder) {
  if (!folder.empty() && argv.size() == 3 && is_one_of(argv[1], {"--note", "--say"})) {
    send_note(argv[2], folder, argv[1] == "--say" ? RequestKind::kSay : RequestKind::kNote);
  } else if (!folder.empty() && argv.size() == 6 && argv[1] == "--announce") {
    send_announcements({argv[2], argv[3], argv[4]}, argv[5], folder);
  } else if (!folder.empty() && argv.size() == 3 && argv[1] == "--withdraw") {
    send_note(argv[2], folder, RequestKind::kWithdraw);
  } else {
    throw Error("cubake-client is for cubake's own use; run `cubake COMMAND`");
  }
}

}  // namespace
}  // namespace cubake

int main(int argc, char** argv) {
  using namespace cubake;
  try {
    const Words words(argv, argv + argc);
    const Environment env = Environment::current();
    const std::string call = env.get(kCallVariable);
    if (!call.empty() && argc > 0) exit_like(stand_in(call, words, env));
    if (argc == 2 && words[1] == "--check-uv-run") exit_like(check_uv_run(env));
    serve_hook(words, env.get(kFolderVariable));
    return 0;
  } catch (const std::exception& error) {
    complain(error.what());
    return 1;
  }
}
