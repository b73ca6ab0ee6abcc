#include "capture/client/child.h"

#include <sys/prctl.h>

#include <array>
#include <csignal>

#include "support/error.h"
#include "support/fd.h"
#include "support/process.h"

namespace cubake {
namespace {

constexpr int kEndingSignals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
volatile std::sig_atomic_t running_child = 0;

void forward_signal(int signal, siginfo_t* info, void*) {
  // A terminal signals the whole group itself.
  if (running_child != 0 && info->si_code != SI_KERNEL) ::kill(running_child, signal);
}

using Actions = std::array<struct sigaction, std::size(kEndingSignals)>;

// Returns the actions that were set before.
Actions set_actions(const Actions& actions) {
  Actions before{};
  for (size_t i = 0; i < actions.size(); ++i)
    ::sigaction(kEndingSignals[i], &actions[i], &before[i]);
  return before;
}

Actions forwarding_actions() {
  Actions actions{};
  for (struct sigaction& action : actions) {
    action.sa_sigaction = forward_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
  }
  return actions;
}

}  // namespace

void become(const Command& command) {
  try {
    exec(command);
  } catch (const Error& error) {
    if (error.code() == ENOEXEC && command.program != "/bin/sh") {
      Command script{"/bin/sh", command.argv, command.cwd, command.env};
      script.argv[0] = command.program;
      script.argv.insert(script.argv.begin(), "sh");
      become(script);
    }
    complain(error.what());
    ::_exit(error.code() == ENOENT ? 127 : 126);
  }
}

Outcome run_in_own_place(const Command& command) {
  sigset_t ending;
  sigset_t before;
  sigemptyset(&ending);
  for (const int signal : kEndingSignals) sigaddset(&ending, signal);
  ::sigprocmask(SIG_BLOCK, &ending, &before);
  ::signal(SIGCHLD, SIG_DFL);  // If the caller ignored it, there would be no status to wait for.

  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child <= 0) {
    if (child == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (::getppid() != parent) ::_exit(127);
    }
    // With no room for another process, this one runs the command.
    ::sigprocmask(SIG_SETMASK, &before, nullptr);
    become(command);
  }
  running_child = child;
  const Actions own = set_actions(forwarding_actions());
  ::sigprocmask(SIG_SETMASK, &before, nullptr);
  Outcome outcome = wait_for(child);
  running_child = 0;
  set_actions(own);
  return outcome;
}

}  // namespace cubake
