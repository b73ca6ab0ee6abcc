#include "shortcut/fork/paused_process.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <csignal>

#include "shortcut/huge_pages/huge_pages.h"
#include "support/error.h"
#include "support/files.h"
#include "support/preloading.h"
#include "support/process.h"

namespace cubake {
namespace {

Usage usage_in(const forking::Reply& reply) {
  return {static_cast<Seconds>(reply.cpu_microseconds) * 1e-6,
          static_cast<Bytes>(reply.peak_kilobytes) * 1024};
}

Fd create_file(const std::string& path) {
  return Fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
}

Command with_library(Command command) {
  static const PreloadedLibrary library("libcubake-fork.so");
  if (!library.is_installed()) throw Error("libcubake-fork.so is missing");
  command.env = library.added_to(with_huge_pages(command.env));
  return command;
}

}  // namespace

PausedProcess::PausedProcess(const Command& command, const std::string& start_path,
                             const Words& texts, std::string folder, StepContext& context)
    : folder_(std::move(folder)) {
  if (texts.size() > forking::kMostSearches) throw Error("too much differs between the files");
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    throw system_error("cannot make a socket");
  }
  socket_ = Fd(ends[0]);
  Fd tools_end(ends[1]);
  Words setup = texts;
  setup.insert(setup.begin(), start_path);
  send(setup);
  monitor_ =
      std::thread(&PausedProcess::monitor, this, with_library(command), std::move(tools_end));

  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return group_ != 0 || gone_; });
  context.set_process_group(group_);
  changed_.wait(lock, [&] { return ready_ || gone_; });
  context.set_process_group(0);
  const bool paused = ready_;
  lock.unlock();
  if (!paused) end();
  start_.out = try_read_file(join_path(folder_, "start.out")).value_or("");
  start_.err = try_read_file(join_path(folder_, "start.err")).value_or("");
  if (!paused) {
    context.keep_failure("before the pause", start_);
    throw Error("the tool ended before its pause");
  }
}

PausedProcess::~PausedProcess() { end(); }

// The tool is not killed but left to exit, so that its driver counts its CPU time.
void PausedProcess::end() {
  ::shutdown(socket_.get(), SHUT_WR);
  monitor_.join();
}

void PausedProcess::monitor(const Command& command, Fd tools_end) {
  try {
    const Fd out = create_file(join_path(folder_, "start.out"));
    const Fd err = create_file(join_path(folder_, "start.err"));
    if (!out || !err) throw system_error("cannot collect a tool's output");
    const pid_t pid = spawn(command, {tools_end.get(), out.get(), err.get(), true});
    tools_end.reset();
    {
      const std::lock_guard lock(mutex_);
      group_ = pid;
      changed_.notify_all();
    }
    forking::Reply reply{};
    while (true) {
      const ssize_t size = ::recv(socket_.get(), &reply, sizeof reply, 0);
      if (size == sizeof reply) {
        take(reply);
      } else if (size >= 0 || errno != EINTR) {
        break;
      }
    }
    group_ = 0;
    ::kill(-pid, SIGKILL);
    const ExitStatus status = wait_for(pid).status;
    const std::lock_guard lock(mutex_);
    if (!ready_) start_.status = status;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // Those who wait learn that the tool has gone.
  }
  const std::lock_guard lock(mutex_);
  gone_ = true;
  changed_.notify_all();
}

void PausedProcess::take(const forking::Reply& reply) {
  const std::lock_guard lock(mutex_);
  switch (reply.event) {
    case forking::Event::kReady:
      ready_ = true;
      found_ = reply.found;
      start_.usage = usage_in(reply);
      break;
    case forking::Event::kStarted:
      copies_[reply.run].pid = reply.pid;
      break;
    case forking::Event::kEnded:
      for (auto& [run, copy] : copies_) {
        if (copy.pid == reply.pid) copy.end = reply;
      }
      break;
  }
  changed_.notify_all();
}

void PausedProcess::send(const Words& fields) const {
  const std::string message = join(fields, std::string_view("\0", 1)) + '\0';
  if (message.size() >= forking::kLargestMessage) throw Error("the paths are too long");
  if (::send(socket_.get(), message.data(), message.size(), MSG_NOSIGNAL) < 0) {
    throw system_error("the paused tool has gone");
  }
}

Outcome PausedProcess::resume(const std::string& input, const Words& values, StepContext& context) {
  const TemporaryFolder streams(folder_, "run-");
  std::unique_lock lock(mutex_);
  const int run = ++runs_;
  lock.unlock();
  Words request{std::to_string(run), streams / "out", streams / "err", input};
  request.insert(request.end(), values.begin(), values.end());
  send(request);

  lock.lock();
  const Copy& copy = copies_[run];
  changed_.wait(lock, [&] { return copy.pid != 0 || gone_; });
  if (copy.pid > 0) {
    context.set_process_group(copy.pid);
    changed_.wait(lock, [&] { return copy.end || gone_; });
    context.set_process_group(0);
  }
  const std::optional<forking::Reply> last = copy.end;
  copies_.erase(run);
  lock.unlock();
  if (!last) throw Error("the paused tool could not go on");
  return {.status = ExitStatus::from_wait(last->wait_status),
          .out = start_.out + read_file(streams / "out"),
          .err = start_.err + read_file(streams / "err"),
          .usage = usage_in(*last)};
}

}  // namespace cubake
