// Files are polled. That works on network filesystems too, and with editors that save by renaming.

#include "watch/watch_command.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "launch/launch.h"
#include "support/error.h"
#include "support/fd.h"
#include "support/files.h"
#include "support/process.h"
#include "system/scratch.h"
#include "watch/inputs.h"
#include "watch/source_tree.h"

namespace cubake::watch {
namespace {

constexpr timespec kPollInterval{0, 100'000'000};
constexpr unsigned kPollsPerFullLook = 20;

// There are thousands of these, and they seldom change.
bool is_installed(std::string_view path) {
  return path.starts_with("/usr/") ||
         contains_any(path, {"-packages/", "/include/python3", "/targets/"});
}

class Watcher {
 public:
  Watcher(const Settings& settings, const Words& words)
      : settings_(settings),
        words_(words),
        scratch_(choose_scratch_parent(env_, settings.cache_dir)) {
    sigemptyset(&signals_);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) sigaddset(&signals_, signal);
    ::signal(SIGCHLD, SIG_DFL);
    ::sigprocmask(SIG_BLOCK, &signals_, &inherited_mask_);
  }

  /// Returns the signal that ended it.
  int run() {
    const SourceTree tree = scan_source_tree(current_folder());
    for (const std::string& path : tree.sources) nearby_[path] = time_of_change(path);
    // A script may hold a kernel's text, or the flags.
    for (const std::string& word : words_) {
      if (is_one_of(extension_of(word), {".py", ".sh", ".mk"}) && is_regular_file(word)) {
        inputs_[join_path(current_folder(), word)] = 0;
      }
    }
    bool is_first = true;
    while (true) {
      for (auto& [path, time] : inputs_) time = time_of_change(path);
      const ExitStatus status = run_once();
      if (signal_ != 0) return signal_;
      take_inputs(std::exchange(is_first, false), tree.has_objects);
      complain(fmt::format(
          "{}; watching {} until Ctrl-C",
          status.ok() ? "done" : fmt::format("failed with status {}", status.shell_code()),
          counted(count_present_inputs(), "file")));
      const std::string changed = await_change();
      if (signal_ != 0) return signal_;
      complain(changed + " changed");
    }
  }

 private:
  ExitStatus run_once() {
    write_file(list_, "");
    const pid_t child = ::fork();
    if (child < 0) throw system_error("cannot start a process");
    if (child == 0) become_launcher();
    int raw = 0;
    while (::waitpid(child, &raw, WNOHANG) == 0) {
      siginfo_t info{};
      const int signal = ::sigwaitinfo(&signals_, &info);
      if (signal < 0 || signal == SIGCHLD) continue;
      signal_ = signal;
      if (info.si_code != SI_KERNEL) ::kill(child, signal);  // The terminal signals it too.
    }
    return ExitStatus::from_wait(raw);
  }

  [[noreturn]] void become_launcher() const {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    ::sigprocmask(SIG_SETMASK, &inherited_mask_, nullptr);
    try {
      ::_exit(launch(settings_, words_, env_.with(kInputListVariable, list_)));
    } catch (const std::exception& error) {
      complain(error.what());
      ::_exit(2);
    }
  }

  void take_inputs(bool is_first, bool was_built_before) {
    const Inputs read = read_inputs(list_);
    if (is_first && (was_built_before || read.empty())) inputs_.merge(nearby_);
    // A compile's own time for a file wins, since the build may have written it first.
    for (const auto& [path, time] : read) {
      // What the build has removed again was its own temporary file.
      const bool is_gone = time != 0 && !exists(path);
      inputs_[path] = is_gone ? 0 : time;
    }
  }

  size_t count_present_inputs() const {
    return std::ranges::count_if(inputs_, [](const auto& input) { return input.second != 0; });
  }

  /// False at a signal.
  bool pause() {
    const int signal = ::sigtimedwait(&signals_, nullptr, &kPollInterval);
    if (signal > 0 && signal != SIGCHLD) signal_ = signal;
    return signal_ == 0;
  }

  std::string await_change() {
    for (unsigned polls = 0; pause(); ++polls) {
      for (const auto& [path, time] : inputs_) {
        if (polls % kPollsPerFullLook != 0 && is_installed(path)) continue;
        std::int64_t now = time_of_change(path);
        if (now == time) continue;
        // An editor may need several writes, or take the file away for a moment.
        while (pause() && now != time_of_change(path)) now = time_of_change(path);
        return path;
      }
    }
    return "";
  }

  const Settings& settings_;
  const Words& words_;
  const Environment env_ = Environment::current();
  const TemporaryFolder scratch_;
  const std::string list_ = scratch_ / "inputs";
  sigset_t signals_{};
  sigset_t inherited_mask_{};
  Inputs nearby_;
  Inputs inputs_;
  int signal_ = 0;
};

}  // namespace

int watch_command(const Settings& settings, const Words& words) {
  const std::string path = Environment::current().get("PATH");
  if (!find_program(words.front(), path, current_folder())) {
    return launch(settings, words, Environment::current());  // It says why, with the usual status.
  }
  const int signal = Watcher(settings, words).run();
  exit_like({.signal = signal});
}

}  // namespace cubake::watch
