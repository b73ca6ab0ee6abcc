#include "support/detachment.h"

#include <fcntl.h>

#include <csignal>

#include "support/error.h"
#include "support/process.h"

namespace cubake {

Detachment::Detachment() {
  int ends[2];
  if (::pipe2(ends, O_CLOEXEC) != 0) throw system_error("cannot make a pipe");
  const Fd released(ends[0]);
  release_ = Fd(ends[1]);
  const pid_t child = ::fork();
  if (child < 0) throw system_error("cannot start a process");
  if (child == 0) return;
  release_.reset();
  // The child gets these signals too, and decides what follows.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) ::signal(signal, SIG_IGN);
  char byte = 0;
  if (::read(released.get(), &byte, 1) == 1) ::_exit(0);
  exit_like({.signal = SIGKILL});
}

void Detachment::release() {
  write_all(release_.get(), "x");
  const Fd nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    ::dup2(nothing.get(), stream);
}

}  // namespace cubake
