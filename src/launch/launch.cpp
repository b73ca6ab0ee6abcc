#include "launch/launch.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include "arch/launch_setup.h"
#include "cache/cache_folder.h"
#include "cache/remote/address.h"
#include "cache/roots.h"
#include "capture/session.h"
#include "compiler/compilers.h"
#include "engine/engine.h"
#include "expiry/dates.h"
#include "expiry/expiry.h"
#include "report/reporter.h"
#include "shortcut/edited_source.h"
#include "supply/supply.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "system/processes.h"
#include "system/scratch.h"

namespace cubake {
namespace {

constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;

// Like a shell, runs a script that has no `#!` line with sh.
Command resolve(const Words& words, const std::string& program, const Environment& env) {
  Command command{program, words, current_folder(), env};
  const Fd file(::open(program.c_str(), O_RDONLY | O_CLOEXEC));
  std::string head(80, '\n');
  if (::read(file.get(), head.data(), head.size()) >= 0 && !head.starts_with("#!") &&
      head.find('\0') == std::string::npos) {
    command.argv[0] = program;
    command.argv.insert(command.argv.begin(), "sh");
    command.program = "/bin/sh";
  }
  return command;
}

sigset_t supervised_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) {
    sigaddset(&signals, signal);
  }
  return signals;
}

// Returns the mask from before. A signal that came while the scratch folder was being made would
// leave it behind.
sigset_t block_supervised_signals() {
  const sigset_t signals = supervised_signals();
  sigset_t before;
  ::sigprocmask(SIG_BLOCK, &signals, &before);
  return before;
}

class Launch {
 public:
  Launch(const Settings& settings, const Command& command)
      : settings_(settings),
        command_(command),
        machine_(command.env),
        capacity_(capacity_of(settings, machine_.limits())),
        folder_(choose_scratch_parent(command.env, settings.cache_dir)),
        captured_(under_capture(command, {folder_.path(), capacity_.slots, capacity_.width})) {
    start_engine();
  }

  ExitStatus run() {
    // Orphans of the build come here, where an interrupted launch can find and end them.
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    ExitStatus status;
    try {
      sigset_t early;
      ::sigpending(&early);
      child_ = spawn(captured_, {.signal_mask = &inherited_mask_});
      // The command was not yet there for the terminal to signal.
      if (sigismember(&early, SIGINT) == 1) ::kill(child_, SIGINT);
      tell({.kind = LaunchEvent::kStarted, .pid = child_});
      status = supervise();
    } catch (const Error& error) {
      complain(error.what());
      status.code = error.code() == ENOENT ? kNotFound : kCannotRun;
    }
    if (interrupted_ && !status.ok()) end_processes(strays());
    tell({.kind = LaunchEvent::kEnded, .status = status, .cpu = cpu_time_of(RUSAGE_CHILDREN)});
    await_engine();
    if (engine_failed_) backdate_expiring_outputs(folder_.path());
    if (!settings_.quiet && any_starts_with(list_folder(folder_.path()), {"torch-"})) {
      complain("removing the copy of torch that the build used");
    }
    return engine_failed_ && status.ok() && settings_.verify ? ExitStatus{1} : status;
  }

 private:
  void start_engine() {
    ::signal(SIGCHLD, SIG_DFL);  // If it were ignored, no exit status could be read.
    Fd listener = listen_for_clients(folder_.path());
    LaunchChannel engines_end;
    std::tie(channel_, engines_end) = LaunchChannel::make_pair();
    engine_ = ::fork();
    if (engine_ < 0) throw system_error("cannot start the engine");
    if (engine_ != 0) return;

    channel_ = {};
    // Out of the terminal's process group, so that it outlives any signal to the build.
    ::setpgid(0, 0);
    sigset_t all;
    sigfillset(&all);
    ::sigprocmask(SIG_SETMASK, &all, nullptr);
    const Fd nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
    ::dup2(nothing.get(), STDIN_FILENO);
    allow_descriptors(capacity_.descriptors);
    const mode_t mask = ::umask(0);
    ::umask(mask);
    try {
      run_engine({settings_, command_, machine_, capacity_, folder_.path(), groups_, mask},
                 std::move(listener), std::move(engines_end));
    } catch (const std::exception& error) {
      complain(error.what());
      ::_exit(1);
    }
    ::_exit(0);
  }

  ExitStatus supervise() {
    const sigset_t signals = supervised_signals();
    while (true) {
      int raw = 0;
      while (const pid_t pid = std::max(::waitpid(-1, &raw, WNOHANG), 0)) {
        if (pid == child_) return ExitStatus::from_wait(raw);
        if (pid == engine_) note_engine_end(ExitStatus::from_wait(raw));
      }
      siginfo_t info{};
      const int signal = ::sigwaitinfo(&signals, &info);
      if (signal < 0 || signal == SIGCHLD) continue;
      // The terminal signals the command too. The command decides how to react, and may carry on.
      if (info.si_code != SI_KERNEL || signal == SIGHUP) ::kill(child_, signal);
      if (signal == SIGUSR1 || signal == SIGUSR2) continue;
      interrupted_ = true;
      tell({.kind = LaunchEvent::kInterrupted, .status = {.signal = signal}});
    }
  }

  // It may still be uploading, which a signal cuts short.
  void await_engine() {
    const sigset_t signals = supervised_signals();
    while (engine_ != 0) {
      int raw = 0;
      if (::waitpid(engine_, &raw, WNOHANG) != 0)
        return note_engine_end(ExitStatus::from_wait(raw));
      const int signal = ::sigwaitinfo(&signals, nullptr);
      if (signal > 0 && signal != SIGCHLD) {
        tell({.kind = LaunchEvent::kInterrupted, .status = {.signal = signal}});
      }
    }
  }

  void note_engine_end(ExitStatus status) {
    engine_ = 0;
    if (status.ok()) return;
    engine_failed_ = true;
    groups_.end_all();
    restore_terminal(command_.env);
    complain("the engine stopped (status " + std::to_string(status.shell_code()) +
             "); what is left of the build runs with the plain commands");
  }

  std::vector<pid_t> strays() const {
    std::vector<pid_t> pids = descendants_of(::getpid());
    std::erase(pids, engine_);
    if (engine_ != 0) {
      for (const pid_t step : descendants_of(engine_)) std::erase(pids, step);
    }
    return pids;
  }

  void tell(const LaunchEvent& event) { channel_.send(event); }

  const sigset_t inherited_mask_ = block_supervised_signals();
  const Settings& settings_;
  const Command& command_;
  const Machine machine_;
  const Capacity capacity_;
  const TemporaryFolder folder_;
  const Command captured_;
  StepGroups groups_;
  LaunchChannel channel_;
  pid_t engine_ = 0;
  pid_t child_ = 0;
  bool interrupted_ = false;
  bool engine_failed_ = false;
};

}  // namespace

int launch(Settings settings, const Words& words, const Environment& given) {
  const Environment env = supply::with_named_toolkit(settings, given);
  const auto program =
      find_program(words[0], env.find("PATH").value_or("/usr/bin:/bin"), current_folder());
  if (!program) {
    const bool is_there = contains(words[0], "/") && exists(words[0]);
    complain(words[0] + (is_there ? ": not a program" : ": command not found"));
    if (words[0] == "nvcc") complain("`eval \"$(cubake toolkit)\"` puts one on PATH");
    return is_there ? kCannotRun : kNotFound;
  }
  // A script sees this path as `$0`, so one that the user typed stays as it is.
  Command command = resolve(words, contains(words[0], "/") ? words[0] : *program, env);
  if (const auto joined = join_running_launch(command)) exec(*joined);
  // A launch above this one has lost its engine.
  command.env = without_capture(command.env);

  // cubake.load, inside the command, has to agree with the engine on these.
  command.env = command.env.with("CUBAKE_CACHE_DIR", settings.cache_dir);
  command.env = command.env.with("CUBAKE_CACHE_SIZE", std::to_string(settings.cache_size));
  for (const auto& [name, is_on] : {std::pair{"CUBAKE_NO_CACHE", !settings.cache},
                                    {"CUBAKE_NO_SHORTCUTS", !settings.shortcuts},
                                    {"CUBAKE_EXACT_PATHS", settings.exact_paths},
                                    {"CUBAKE_REMOTE_READ_ONLY", settings.remote_read_only},
                                    {"CUBAKE_LAZY", settings.lazy},
                                    {"CUBAKE_VERIFY", settings.verify}}) {
    if (is_on || command.env.find(name)) command.env = command.env.with(name, is_on ? "1" : "0");
  }
  // A flag may have turned off what a variable asks for.
  for (const auto& [name, is_off] : {std::pair{"CUBAKE_ARCH", settings.arch.empty()},
                                     {"CUBAKE_REMOTE_CACHE", settings.remote_cache.empty()}}) {
    if (is_off) command.env = command.env.without(name);
  }
  if (settings.cluster.empty() && command.env.find("CUBAKE_CLUSTER"))
    command.env = command.env.with("CUBAKE_CLUSTER", "none");
  if (settings.toolkit != "auto" || command.env.find("CUBAKE_TOOLKIT"))
    command.env = command.env.with("CUBAKE_TOOLKIT", settings.toolkit);
  if (!settings.base_dir.empty())
    command.env = command.env.with("CUBAKE_BASE_DIR", settings.base_dir);
  if (!settings.compile_commands.empty()) {
    command.env = command.env.with("CUBAKE_COMPILE_COMMANDS", settings.compile_commands);
  }
  if (!settings.arch.empty()) {
    settings.arch = resolve_arch(settings.arch, command.env);
    command.env = prepared_for_arch(command, settings.arch);
  }
  if (settings.lazy || !settings.arch.empty()) {
    command.env = without_wheel_caches(command, settings.arch + (settings.lazy ? " lazy" : ""));
  }

  if (const std::string wish = env.get(kExpectEditsVariable); !is_one_of(wish, {"", "0", "1"})) {
    throw Error(std::string(kExpectEditsVariable) + " is '" + wish + "', but takes 0 or 1");
  }
  if (!settings.base_dir.empty() && !exists(settings.base_dir + "/.")) {
    throw Error(settings.base_dir_origin + " is " + settings.base_dir +
                ", which is not a folder; name one, such as \".\"");
  }
  if (!settings.quiet && !can_have_stable_name(settings.base_dir)) {
    complain(
        "--base-dir has no effect, because its path has more than letters, digits and /._-+@~");
  }
  if (!settings.remote_cache.empty()) parse_remote_address(settings.remote_cache);
  for (const auto& [what, file] :
       {std::pair{"the summary ", settings.summary}, {"", settings.compile_commands}}) {
    if (!file.empty() && ::access(folder_of(file).c_str(), W_OK) != 0) {
      throw system_error("cannot write " + (what + file));
    }
  }
  if (!settings.debug_dir.empty()) {
    make_folders(folder_of(settings.debug_dir));
    ::mkdir(settings.debug_dir.c_str(), S_IRWXU);
    if (::access(settings.debug_dir.c_str(), W_OK | X_OK) != 0) {
      throw system_error("cannot write to the debug folder " + settings.debug_dir);
    }
  }
  if (const std::string why = why_cache_is_untrusted(settings); !why.empty()) {
    settings = with_trusted_cache(settings, env);
    if (!settings.quiet) complain("warning: " + why + ", so this build uses " + settings.cache_dir);
  }
  // As a compiler launcher, cubake prints what the compiler prints and no more, while all is well.
  if (!settings.quiet && compiler_named(base_name(command.program)) != nullptr) {
    settings.quiet = settings.warns_while_quiet = true;
  }
  prepare_cache_folder(settings, env);
  const ExitStatus status = Launch(settings, command).run();
  exit_like(status);
}

}  // namespace cubake
