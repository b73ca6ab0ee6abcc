#include "support/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>

#include "support/descriptor_limit.h"
#include "support/error.h"
#include "support/fd.h"
#include "support/files.h"
#include "support/mirror/mirror.h"
#include "support/process_group.h"

namespace cubake {
namespace {

std::vector<char*> c_strings(const Words& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

rlimit descriptor_limit() noexcept {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit;
}

const rlim_t kFirstDescriptorLimit = descriptor_limit().rlim_cur;
thread_local rlim_t descriptor_limit_of_children = 0;

struct ChildSetup {
  const char* program;
  const char* cwd;
  char** argv;
  char** env;
  SpawnOptions options;
  pid_t parent;
  int orphan_signal;
  rlimit descriptors;
  sigset_t mask;
  volatile int error = 0;
};

// Shares the parent's memory until exec, so it makes system calls only.
[[noreturn]] __attribute__((noinline, no_sanitize("address", "thread"))) void become_child(
    ChildSetup& setup) {
  const SpawnOptions& options = setup.options;
  if (options.contained) {
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, setup.orphan_signal);
    if (::getppid() != setup.parent) ::_exit(127);
    sigemptyset(&setup.mask);
  }
  ::sigprocmask(SIG_SETMASK, &setup.mask, nullptr);
  if (options.in >= 0) ::dup2(options.in, STDIN_FILENO);
  if (options.out >= 0) ::dup2(options.out, STDOUT_FILENO);
  if (options.err >= 0) ::dup2(options.err, STDERR_FILENO);
  ::setrlimit(RLIMIT_NOFILE, &setup.descriptors);
  if (*setup.cwd == '\0' || ::chdir(setup.cwd) == 0) ::execve(setup.program, setup.argv, setup.env);
  setup.error = errno;
  ::_exit(127);
}

// posix_spawn cannot ask for a signal at the parent's death, and fork is slow in a large process.
__attribute__((noinline)) pid_t start_child(ChildSetup& setup) {
  const pid_t pid = ::vfork();  // NOLINT(bugprone-unsafe-functions)
  if (pid == 0) become_child(setup);
  return pid;
}

Seconds to_seconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) * 1e-6;
}

// Output goes to memory files, not pipes: a daemon that inherits one cannot hold the run open.
Fd memory_file() {
  Fd file(::memfd_create("output", MFD_CLOEXEC));
  if (!file) throw system_error("cannot collect a command's output");
  ::fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

std::string content_of(const Fd& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  return read_all(file.get());
}

// Waits without reaping the process, so that its group's id cannot be reused yet. False if it
// failed or was killed; true if it exited with 0 or the timeout passed.
bool await_end(pid_t pid, std::optional<Seconds> timeout) {
  const Seconds deadline = monotonic_now() + timeout.value_or(0);
  const int flags = WEXITED | WNOWAIT | (timeout ? WNOHANG : 0);
  while (true) {
    siginfo_t info{};
    if (::waitid(P_PID, pid, &info, flags) != 0 && errno != EINTR) return true;
    if (info.si_pid != 0) return info.si_code == CLD_EXITED && info.si_status == 0;
    if (timeout && monotonic_now() > deadline) return true;
    ::poll(nullptr, 0, 2);
  }
}

bool is_alive(pid_t pid) {
  const auto status = try_read_file("/proc/" + std::to_string(pid) + "/status");
  return status && !contains(*status, "State:\tZ");
}

pid_t spawn_with(const Command& given, const SpawnOptions& options, int orphan_signal) {
  const Command& command = has_mirror(given) ? entering_mirror(given) : given;
  std::vector<char*> argv = c_strings(command.argv);
  std::vector<char*> env = c_strings(command.env.entries());
  ChildSetup setup{
      command.program.c_str(), command.cwd.c_str(), argv.data(), env.data(), options, ::getpid(),
      orphan_signal,           descriptor_limit()};
  setup.descriptors.rlim_cur =
      descriptor_limit_of_children != 0 ? descriptor_limit_of_children : kFirstDescriptorLimit;
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  setup.mask = options.signal_mask != nullptr ? *options.signal_mask : before;
  const pid_t pid = start_child(setup);
  const int error = pid < 0 ? errno : setup.error;
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error == 0) return pid;
  if (pid > 0) wait_for(pid);
  throw system_error("cannot run " + command.program, error);
}

}  // namespace

ExitStatus ExitStatus::from_wait(int wait_status) {
  if (WIFSIGNALED(wait_status)) return {.signal = WTERMSIG(wait_status)};
  return {.code = WEXITSTATUS(wait_status)};
}

void set_descriptor_limit_of_children(rlim_t limit) { descriptor_limit_of_children = limit; }

pid_t spawn(const Command& command, const SpawnOptions& options) {
  return spawn_with(command, options, SIGKILL);
}

Outcome wait_for(pid_t pid) {
  int status = 0;
  rusage used{};
  while (::wait4(pid, &status, 0, &used) < 0) {
    if (errno != EINTR) throw system_error("cannot wait for a process");
  }
  // After vfork, the kernel counts this process's peak as the child's. Such a figure says nothing.
  rusage own{};
  ::getrusage(RUSAGE_SELF, &own);
  if (used.ru_maxrss <= own.ru_maxrss) used.ru_maxrss = 0;
  return {.status = ExitStatus::from_wait(status),
          .usage = {to_seconds(used.ru_utime) + to_seconds(used.ru_stime),
                    static_cast<Bytes>(used.ru_maxrss) * 1024}};
}

void exec(const Command& command) {
  if (command.cwd.empty() || ::chdir(command.cwd.c_str()) == 0) {
    ::execve(command.program.c_str(), c_strings(command.argv).data(),
             c_strings(command.env.entries()).data());
  }
  throw system_error("cannot run " + command.program);
}

void exit_like(ExitStatus status) {
  if (status.signal != 0) {
    const rlimit no_core{0, 0};  // This process did not crash, so it leaves no core file.
    ::setrlimit(RLIMIT_CORE, &no_core);
    ::signal(status.signal, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, status.signal);
    ::sigprocmask(SIG_UNBLOCK, &only, nullptr);
    ::raise(status.signal);
  }
  ::_exit(status.shell_code());
}

Seconds cpu_time_of(int who) {
  rusage used{};
  ::getrusage(who, &used);
  return to_seconds(used.ru_utime) + to_seconds(used.ru_stime);
}

void end_processes(const std::vector<pid_t>& pids) {
  for (const pid_t pid : pids) ::kill(pid, SIGTERM);
  const Seconds deadline = monotonic_now() + kTimeToCleanUp;
  std::vector<pid_t> left = pids;
  while (std::erase_if(left, std::not_fn(is_alive)), !left.empty() && monotonic_now() < deadline) {
    ::poll(nullptr, 0, 10);
  }
  for (const pid_t pid : left) ::kill(pid, SIGKILL);
}

Outcome run_captured(const Command& command, const RunOptions& options) {
  const Fd nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  const Fd out = memory_file();
  const Fd err = memory_file();
  const pid_t pid = spawn_with(command, {nothing.get(), out.get(), err.get(), true}, SIGTERM);
  if (options.on_group) options.on_group(pid);
  // A wrapper script dies at once on SIGTERM, while the compiler that it started still needs time
  // to remove its temporary files.
  if (!await_end(pid, options.timeout)) await_process_groups({pid});
  ::kill(-pid, SIGKILL);
  if (options.on_group) options.on_group(0);
  Outcome outcome = wait_for(pid);
  outcome.out = content_of(out);
  outcome.err = content_of(err);
  return outcome;
}

}  // namespace cubake
