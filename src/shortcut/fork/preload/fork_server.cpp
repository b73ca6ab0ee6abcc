#include "shortcut/fork/preload/fork_server.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "shortcut/fork/preload/memory.h"
#include "shortcut/fork/protocol.h"

namespace cubake::forking {
namespace {

constexpr int kSocket = STDIN_FILENO;

struct Message {
  char bytes[kLargestMessage];
  const char* fields[kValues + kMostSearches];
  size_t count;
};

Message setup;
Message request;

void receive(Message& message) {
  const ssize_t size = ::recv(kSocket, message.bytes, sizeof message.bytes - 1, 0);
  if (size <= 0) give_up();
  message.count = 0;
  for (char* field = message.bytes; field < message.bytes + size; field += std::strlen(field) + 1) {
    if (message.count == kValues + kMostSearches) give_up();
    message.fields[message.count++] = field;
  }
}

void send(Reply reply, const rusage& used = {}) {
  reply.cpu_microseconds = (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1'000'000 +
                           used.ru_utime.tv_usec + used.ru_stime.tv_usec;
  reply.peak_kilobytes = used.ru_maxrss;
  if (::send(kSocket, &reply, sizeof reply, MSG_NOSIGNAL) < 0) give_up();
}

void become_copy(pid_t server) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != server) give_up();
  redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
  redirect(STDOUT_FILENO, request.fields[kOutput], O_WRONLY | O_CREAT | O_TRUNC);
  redirect(STDERR_FILENO, request.fields[kErrors], O_WRONLY | O_CREAT | O_TRUNC);
  copy_heap_to_huge_pages();
  fill_placeholders(request.fields + kValues);
}

// Gives how many there were.
int report_ended_copies() {
  int count = 0;
  int status = 0;
  rusage used{};
  for (pid_t pid = 0; (pid = ::wait4(-1, &status, WNOHANG, &used)) > 0; ++count) {
    send({.event = Event::kEnded, .pid = pid, .wait_status = status}, used);
  }
  return count;
}

}  // namespace

void redirect(int descriptor, const char* path, int flags) {
  const int file = ::open(path, flags, 0666);
  if (file < 0 || ::dup2(file, descriptor) < 0) give_up();
  if (file != descriptor) ::close(file);
}

const char* receive_setup() {
  receive(setup);
  return setup.fields[0];
}

const char* const* serve_forks() {
  constexpr int kReapEveryMs = 10;
  const std::uint32_t found = search_memory(setup.fields + 1, setup.count - 1);
  std::fflush(nullptr);  // Or each copy would write it again.
  const pid_t server = ::getpid();
  rusage used{};
  ::getrusage(RUSAGE_SELF, &used);
  send({.event = Event::kReady, .found = found, .pid = server}, used);

  for (int running = 0;; running -= report_ended_copies()) {
    pollfd engine{kSocket, POLLIN, 0};
    if (::poll(&engine, 1, running > 0 ? kReapEveryMs : -1) <= 0) continue;
    receive(request);
    const pid_t pid = ::fork();
    if (pid == 0) {
      become_copy(server);
      return request.fields;
    }
    if (pid > 0) {
      ::setpgid(pid, pid);
      ++running;
    }
    const auto run = static_cast<std::int32_t>(std::strtol(request.fields[kRun], nullptr, 10));
    send({.event = Event::kStarted, .run = run, .pid = pid});
  }
}

}  // namespace cubake::forking
