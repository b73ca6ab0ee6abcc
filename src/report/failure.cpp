#include "report/failure.h"

#include <fmt/format.h>

#include <array>
#include <csignal>

#include "report/first_error.h"
#include "report/missing_nvcc.h"
#include "report/tally.h"
#include "report/target_causes.h"
#include "report/toolchain_causes.h"
#include "support/files.h"
#include "support/terminal.h"

namespace cubake {

bool is_probe(std::string_view source, std::string_view cwd) {
  for (const std::string_view mark : {"/CMakeTmp", "/CMakeScratch", "/CompilerId", "/meson-private",
                                      "/conftest.", "/__cmake_determine_cuda"}) {
    if (contains(source, mark) || contains(cwd, mark)) return true;
  }
  return false;
}

namespace {

struct Suspects {
  const CommandRecord* fatal = nullptr;     // The first after which the build asked for no more.
  const CommandRecord* survived = nullptr;  // The first that it went on from, as `make -k` does.
  const CommandRecord* probe = nullptr;     // The last.
};

// A ninja that has been told to stop may still have had a command on its way.
bool went_on_after(const CommandRecord& failed, const BuildRecord& record) {
  constexpr Seconds kOnItsWay = 1;
  return std::ranges::any_of(record.commands, [&](const CommandRecord& next) {
    return next.end != CommandEnd::kCancelled &&
           next.requested > failed.ended + (next.group == failed.group ? kOnItsWay : 0);
  });
}

Suspects find_suspects(const BuildRecord& record) {
  Suspects suspects;
  for (const CommandRecord& command : record.commands) {
    if (command.end != CommandEnd::kFailed || !was_requested(command)) continue;
    if (is_probe(command.source, command.cwd)) {
      suspects.probe = &command;
      continue;
    }
    auto& first = went_on_after(command, record) ? suspects.survived : suspects.fatal;
    if (first == nullptr || command.ended < first->ended) first = &command;
  }
  return suspects;
}

std::string rerun_line(const CommandRecord& command) {
  std::string line = shell_join({"cd", command.cwd}) + " && ";
  // pip removes its folder of objects even when the sources stay.
  const auto option = std::find(command.argv.begin(), command.argv.end(), "-o");
  if (option != command.argv.end() && option + 1 != command.argv.end()) {
    const std::string folder = folder_of(option[1]);
    if (!exists(join_path(command.cwd, folder))) {
      line += shell_join({"mkdir", "-p", folder}) + " && ";
    }
  }
  return line + shell_join(command.argv);
}

Failure failure_of(const CommandRecord& command, const BuildRecord& record,
                   const Environment& env) {
  Failure failure;
  failure.what =
      fmt::format("{} {} failed ({})", command.is_compile ? "compiling" : "making", command.source,
                  command.status.signal != 0 ? fmt::format("signal {}", command.status.signal)
                                             : fmt::format("exit status {}", command.status.code));
  if (!command.argv.empty()) failure.rerun = rerun_line(command);
  failure.folder_is_gone = !command.argv.empty() && !exists(command.cwd);
  const std::string output = strip_escapes(command.output);
  const std::string_view error = trim(first_error_line(output));
  failure.cause = cause_of(command, error, env);
  if (!failure.cause) failure.cause = cause_in_one_target(record, command, error);
  // What a killed compiler said last is no error, only the point that it had reached.
  if (command.status.shell_code() != 128 + SIGKILL) failure.first_error = error;
  return failure;
}

Failure failure_of(const PythonFailure& python, const Environment& env) {
  return {.what = "Python stopped at an exception",
          .first_error = python.place + ": " + python.exception,
          .cause = cause_of(python, env)};
}

// An exception often only says that a command failed, as torch's "Error compiling objects" does.
bool only_passes_on(std::string_view exception) {
  return contains_any(exception, {"Error compiling", "Error building", "CalledProcessError",
                                  "CompileError", "LinkError", "BuildError"});
}

}  // namespace

std::optional<Failure> explain_failure(const BuildRecord& record, const Environment& env) {
  const int code = record.status.shell_code();
  if (code == 0 || code == 128 + SIGINT || code == 128 + SIGTERM) return std::nullopt;

  std::optional<Failure> known;
  std::optional<Failure> last;
  std::optional<Failure> caught;
  for (const std::string& note : record.notes) {
    const auto python = parse_python_failure(note);
    if (python && python->may_be_caught()) {
      caught = failure_of(*python, env);
      caught->what = "the package looked for torch while building, and found none";
    } else if (python) {
      last = failure_of(*python, env);
      if (last->cause) known = last;
    }
  }
  // For `setup.py develop`, setuptools starts another pip, and forgets the option.
  for (std::optional<Failure>* failure : {&known, &last, &caught}) {
    if (!*failure || !(*failure)->cause || !has_word(record.argv, "--no-build-isolation")) continue;
    Cause& cause = *(*failure)->cause;
    if (cause.kind == "torch_hidden_by_isolation")
      cause.fix = "upgrade pip, or add --use-pep517 too";
  }
  if (last && last->cause) return last;
  const Suspects suspects = find_suspects(record);
  const auto blame = [&](const CommandRecord& command) {
    Failure failure = failure_of(command, record, env);
    if (last && !only_passes_on(last->first_error)) failure.then = last->first_error;
    return failure;
  };
  if (suspects.fatal != nullptr) return blame(*suspects.fatal);
  if (known) return known;
  if (suspects.survived != nullptr) return blame(*suspects.survived);
  if (suspects.probe != nullptr) {
    Failure failure = failure_of(*suspects.probe, record, env);
    if (failure.cause && failure.cause->in_toolchain) return failure;
  }
  if (launch_lacks_nvcc(record, env)) {
    return Failure{.what = "the build failed, perhaps because it names an nvcc that is not there",
                   .cause = no_nvcc(env)};
  }
  // Packages turn the failed import into an exit, or into an error in their own words.
  const auto is_about_torch = [](std::string_view error) {
    const size_t message = error.find(": ");
    return message != error.npos && contains(to_lower(error.substr(message)), "torch");
  };
  return caught && (!last || is_about_torch(last->first_error)) ? caught : last;
}

Words lines_of(const Failure& failure) {
  Words lines = {failure.what};
  if (!failure.rerun.empty()) lines.push_back("to rerun it: " + failure.rerun);
  if (failure.folder_is_gone) {
    lines.emplace_back("that folder is gone now; pip keeps it if given --no-clean");
  }
  if (!failure.first_error.empty()) {
    lines.push_back("first error: " + cut_to_width(printable(failure.first_error), 600));
  }
  if (failure.cause) {
    lines.push_back("cause: " + failure.cause->text);
    lines.push_back("fix: " + failure.cause->fix);
    if (failure.cause->in_toolchain) lines.emplace_back("`cubake doctor` checks the toolchain");
  }
  if (!failure.then.empty()) lines.push_back("Python later stopped at " + failure.then);
  for (std::string& line : lines) line = printable(line);
  return lines;
}

}  // namespace cubake
