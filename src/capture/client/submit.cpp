#include "capture/client/submit.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "capture/client/child.h"
#include "capture/roles.h"
#include "capture/socket.h"
#include "support/error.h"
#include "support/files.h"
#include "system/process_status.h"

namespace cubake {
namespace {

constexpr int kSlotPollMilliseconds = 20;
constexpr int kPidBits = 22;

// An edge may try compiles that are meant to fail. Only its own failure stops its ninja.
bool is_whole_edge(const Launch& launch) {
  const auto ninja = static_cast<pid_t>(launch.group % (1U << kPidBits));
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

// A lock on one of `jobs` files, or nothing if locks cannot be had. Each depth has its own files,
// so that an edge never holds what its sub-build waits for.
Fd wait_for_plain_slot(const Launch& launch) {
  const auto open_lock = [&](const std::string& name) {
    const std::string path =
        join_path(launch.folder, "slot-" + std::to_string(launch.depth) + name);
    return Fd(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  };
  // Only the first in line polls.
  const Fd line = open_lock("-line");
  ::flock(line.get(), LOCK_EX);
  while (true) {
    for (unsigned i = 0; i < launch.jobs; ++i) {
      Fd slot = open_lock("-" + std::to_string(i));
      if (!slot || ::flock(slot.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return slot;
    }
    ::poll(nullptr, 0, kSlotPollMilliseconds);
  }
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
          .parent_slot = launch.slot};
}

ExitStatus submit(const Request& request, const Launch& launch) {
  Fd engine = connect_to_engine(launch.folder);
  const std::optional<Reply> reply = ask(engine, request);
  if (reply && reply->verdict == Verdict::kRunIt) {
    const Outcome outcome = run_in_own_place(command_to_run(request, launch, reply->slot));
    send_frame(engine, encode(outcome));
    return outcome.status;
  }
  engine.reset();
  if (reply) {
    write_all(STDOUT_FILENO, reply->outcome.out);
    write_all(STDERR_FILENO, reply->outcome.err);
    return reply->outcome.status;
  }
  const Fd slot = wait_for_plain_slot(launch);
  if (!slot) become(request.command);
  return run_in_own_place(command_to_run(request, launch, 0)).status;
}

}  // namespace cubake
