#include "capture/client/submit.h"

#include <sys/prctl.h>
#include <sys/stat.h>

#include <csignal>

#include "capture/client/child.h"
#include "capture/client/plain_slots.h"
#include "capture/roles.h"
#include "capture/socket.h"
#include "support/error.h"
#include "support/files.h"
#include "system/process_status.h"

namespace cubake {
namespace {

constexpr int kPidBits = 22;

pid_t ninja_of(const Launch& launch) { return static_cast<pid_t>(launch.group % (1U << kPidBits)); }

// An edge may try compiles that are meant to fail. Only its own failure stops its ninja.
bool is_whole_edge(const Launch& launch) {
  const pid_t ninja = ninja_of(launch);
  if (ninja == 0 || ninja == ::getppid()) return true;
  // A ninja that is static, or has another name, leaves its shell in between.
  const std::string parent = "/proc/" + std::to_string(::getppid());
  const std::string line = try_read_file(parent + "/cmdline").value_or("");
  const std::vector<std::string_view> argv = split(line, '\0');
  return argv.size() >= 3 && argv[1] == "-c" && is_lone_compiler_call(argv[2]) &&
         parent_of(::getppid()) == ninja;
}

std::optional<Reply> ask(const Fd& engine, const Request& request) {
  if (!engine || !send_frame(engine, encode(request))) return std::nullopt;
  try {
    const std::optional<std::string> body = receive_frame(engine);
    return body ? std::optional(decode_reply(*body)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

Command command_to_run(const Request& request, Launch launch, std::uint64_t slot) {
  Command command = request.command;
  if (request.kind == RequestKind::kCompile) return command;
  launch.slot = slot;
  ++launch.depth;
  command.env = with_capture(command.env, launch);
  return command;
}

// With its raised -j, ninja has started edges that it otherwise would not have. They end if it is
// killed.
void end_with_wide_ninja(const Launch& launch) {
  if (launch.plain_jobs == 0 || ::getppid() != ninja_of(launch)) return;
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
}

Outcome run_here(const Request& request, const Launch& launch, std::uint64_t slot) {
  ::prctl(PR_SET_PDEATHSIG, 0);
  return run_in_own_place(command_to_run(request, launch, slot));
}

}  // namespace

std::uint64_t new_group() {
  return static_cast<std::uint64_t>(monotonic_now() * 1e3) << kPidBits | ::getpid();
}

Request make_request(RequestKind kind, Command command, const Launch& launch) {
  const mode_t mask = ::umask(0);
  ::umask(mask);
  return {.kind = kind,
          .command = std::move(command),
          .umask = mask,
          .terminal = ::isatty(STDERR_FILENO) != 0,
          .group = launch.group,
          .keep_going = launch.keep_going || !is_whole_edge(launch),
          .is_ninjas_edge = launch.group != 0 && is_whole_edge(launch),
          .parent_slot = launch.slot,
          .plain_jobs = launch.plain_jobs};
}

ExitStatus submit(const Request& request, const Launch& launch) {
  end_with_wide_ninja(launch);
  PlainSlots plain_slots(launch);
  Fd engine = connect_to_engine(launch.folder);
  const std::optional<Reply> reply = ask(engine, request);
  if (reply && reply->verdict == Verdict::kRunIt) {
    const Outcome outcome = run_here(request, launch, reply->slot);
    send_frame(engine, encode(outcome));
    return outcome.status;
  }
  engine.reset();
  if (reply) {
    write_all(STDOUT_FILENO, reply->outcome.out);
    write_all(STDERR_FILENO, reply->outcome.err);
    return reply->outcome.status;
  }
  if (!plain_slots.take()) become(request.command);
  return run_here(request, launch, 0).status;
}

}  // namespace cubake
