#include "load/running.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>

#include "cache/input_record.h"
#include "load/caller.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/process.h"

namespace cubake::load {
namespace {

constexpr std::string_view kStatusOfEdge = "[cubake edge] ";
constexpr int kPollMilliseconds = 10;
constexpr int kEndingSignals[] = {SIGINT, SIGTERM, SIGHUP};

std::string ninja_path(const std::string& path) {
  return replace_all(replace_all(replace_all(path, "$", "$$"), " ", "$ "), ":", "$:");
}

std::string manifest_of(const std::vector<Command>& commands, const std::string& scratch) {
  std::string text = fmt::format("builddir = {}\nrule run\n  command = $run\n  description = .\n",
                                 ninja_path(scratch));
  std::string objects;
  for (const Command& command : commands) {
    const std::string output = ninja_path(command.argv.back());
    text += fmt::format("build {}: run{}\n  run = {}\n", output,
                        &command == &commands.back() ? objects : "",
                        replace_all(shell_join(command.argv), "$", "$$"));
    objects += ' ' + output;
  }
  return text;
}

std::string without_ninjas_lines(std::string_view output, const Words& command_lines) {
  std::string messages;
  for (const std::string_view line : split(output, '\n')) {
    if (!starts_with_any(line, {kStatusOfEdge, "FAILED: ", "ninja: ", "cubake: skipped, "}) &&
        std::ranges::count(command_lines, trim(line)) == 0) {
      messages.append(line).append("\n");
    }
  }
  return messages;
}

// From now on a signal that would end this process waits, so that it can clean up. Returns the mask
// that it had.
sigset_t hold_signals() {
  sigset_t held;
  sigset_t earlier;
  sigemptyset(&held);
  sigaddset(&held, SIGPIPE);
  for (const int signal : kEndingSignals) sigaddset(&held, signal);
  ::sigprocmask(SIG_BLOCK, &held, &earlier);
  return earlier;
}

bool was_told_to_end() {
  sigset_t pending;
  ::sigpending(&pending);
  return std::ranges::any_of(kEndingSignals,
                             [&](int signal) { return sigismember(&pending, signal) == 1; });
}

void relay_progress(Fd& pipe, std::string& rest) {
  char buffer[4096];
  ssize_t size = 0;
  while ((size = ::read(pipe.get(), buffer, sizeof buffer)) > 0) rest.append(buffer, size);
  if (size == 0) pipe.reset();
  for (size_t end = 0; (end = rest.find('\n')) != rest.npos; rest.erase(0, end + 1)) {
    tell("progress", rest.substr(0, end));
  }
}

// A command that is only just starting can miss a signal. If the launcher has to be killed, its
// engine ends the compilers.
void stop(pid_t child, bool with_its_group) {
  constexpr int kRequests = 10;
  constexpr int kPollsPerRequest = 30;
  for (int polls = 0; ::waitpid(child, nullptr, WNOHANG) == 0; ++polls) {
    if (polls % kPollsPerRequest == 0) {
      ::kill(with_its_group ? -child : child,
             polls < kRequests * kPollsPerRequest ? SIGTERM : SIGKILL);
    }
    ::poll(nullptr, 0, kPollMilliseconds);
  }
}

Outcome run_program(const Words& argv, const RunSetup& setup) {
  static const sigset_t usual_mask = hold_signals();
  // A file, not a pipe: a compiler's daemon could hold a pipe open for ever.
  const std::string output = join_path(setup.scratch, "output");
  const Fd out(::open(output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  const Fd nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  int ends[2] = {-1, -1};
  if (!out || (!setup.extension.request.has_terminal && ::pipe2(ends, O_CLOEXEC) != 0)) {
    throw system_error("cannot collect the build's output");
  }
  Fd progress(ends[0]);
  Fd progress_inlet(ends[1]);
  ::fcntl(progress.get(), F_SETFL, O_NONBLOCK);
  const Environment env = setup.env.with("PWD", setup.extension.cwd)
                              .with("NINJA_STATUS", kStatusOfEdge)
                              .with(kInputRecordsVariable, setup.scratch);
  // The cubake program stops its own compilers, and a shell does not.
  const bool is_shell = argv.front() == "/bin/sh";
  const pid_t child =
      spawn({argv.front(), argv, setup.extension.cwd, env}, {.in = nothing.get(),
                                                             .out = out.get(),
                                                             .err = progress_inlet.get(),
                                                             .contained = is_shell,
                                                             .signal_mask = &usual_mask});
  progress_inlet.reset();

  std::string rest;
  int raw = 0;
  while (::waitpid(child, &raw, WNOHANG) == 0) {
    if (caller_is_gone(kPollMilliseconds, progress.get())) {
      progress.reset();
      stop(child, is_shell);
      throw Error("its caller has gone");
    }
    relay_progress(progress, rest);
  }
  relay_progress(progress, rest);
  const ExitStatus status = ExitStatus::from_wait(raw);
  if (!status.ok() && was_told_to_end()) throw Error("the build was interrupted");
  return {.status = status, .out = read_file(output)};
}

// It starts in another folder, and has to agree on paths and on what `native` stands for.
Words launcher_for(const RunSetup& setup) {
  const Settings& settings = setup.extension.settings;
  Words words = {join_path(bin_folder(), "cubake"), "--cache-dir", setup.cache_dir, "--arch",
                 settings.arch};
  for (const auto& [option, path] : {std::pair{"--summary", settings.summary},
                                     {"--compile-commands", settings.compile_commands},
                                     {"--base-dir", settings.base_dir},
                                     {"--debug", settings.debug_dir},
                                     {"--toolkit", settings.toolkit}}) {
    if (!path.empty()) words = words + Words{option, path};
  }
  return words + Words{"--"};
}

// Nothing if ninja is missing or gave up before it came to the commands.
std::optional<Outcome> run_by_ninja(const std::vector<Command>& commands, const Words& lines,
                                    const Words& launcher, const RunSetup& setup) {
  // A virtual environment's Python may be run without its scripts on PATH.
  const std::string places =
      join({setup.env.get("PATH"), bin_folder(), setup.extension.request.python_scripts}, ":");
  const std::optional<std::string> ninja = find_program("ninja", places, current_folder());
  if (!ninja || contains_any(join(lines, ""), {"\n", "\r"})) return std::nullopt;
  const std::string manifest = join_path(setup.scratch, "build.ninja");
  write_file(manifest, manifest_of(commands, setup.scratch));
  Outcome outcome = run_program(launcher + Words{*ninja, "-f", manifest}, setup);
  if (outcome.status.ok() ? !exists(commands.back().argv.back())
                          : !contains("\n" + outcome.out, "\nFAILED: ")) {
    return std::nullopt;
  }
  outcome.out = without_ninjas_lines(outcome.out, lines);
  return outcome;
}

}  // namespace

Outcome run_commands(const std::vector<Command>& commands, const RunSetup& setup) {
  Words lines;
  for (const Command& command : commands) {
    lines.push_back(shell_join(command.argv));
    tell("detail", lines.back());
  }
  // One at a time, because nothing may be watching the memory.
  const std::string script = join_path(setup.scratch, "build.sh");
  const std::string started = join_path(setup.scratch, "started");
  write_file(script,
             fmt::format("exec 2>&1\n: >{}\n{}\n", shell_join({started}), join(lines, " &&\n")));
  const Words launcher = launcher_for(setup);
  try {
    if (auto outcome = run_by_ninja(commands, lines, launcher, setup)) return *outcome;
    Outcome outcome = run_program(launcher + Words{"/bin/sh", script}, setup);
    if (exists(started)) return outcome;
  } catch (const Error& error) {
    if (error.code() == 0 || !exists(setup.extension.cwd)) throw;
    tell("detail", error.what());
  }
  tell("warning", launcher.front() + " could not run; building with plain commands");
  return run_program({"/bin/sh", script}, setup);
}

}  // namespace cubake::load
