#include <fmt/format.h>

#include "report/failure.h"
#include "report/first_error.h"
#include "report/kernels.h"
#include "report/record_file.h"
#include "report/reporter.h"
#include "report/tally.h"
#include "support/error.h"
#include "support/fd.h"
#include "support/files.h"
#include "support/redact.h"
#include "support/terminal.h"

namespace cubake {
namespace {

// All that is shown or stored comes from this copy.
BuildRecord fit_to_keep(BuildRecord record, const Environment& env) {
  Redactor redactor(env);
  redactor.learn(record.argv);
  for (const CommandRecord& command : record.commands) redactor.learn(command.argv);
  const auto redact = [&](std::string& text) { text = redactor.text(text); };

  record.argv = redactor.words(record.argv);
  redact(record.cwd);
  for (std::string& note : record.notes) redact(note);
  for (HeaderCost& header : record.headers) redact(header.path);
  for (KernelRecord& kernel : record.kernels) redact(kernel.source);
  for (CommandRecord& command : record.commands) {
    command.argv = redactor.words(command.argv);
    command.output = error_excerpt(strip_escapes(command.output));
    for (auto* text : {&command.source, &command.reason, &command.cwd, &command.output}) {
      redact(*text);
    }
  }
  for (StepRecord& step : record.steps) {
    redact(step.note);
    if (step.end == StepEnd::kRunning) step.ended = record.wall;
  }
  return record;
}

Words closing_lines(const BuildRecord& record, const Environment& env) {
  constexpr size_t kMostNotes = 6;
  constexpr Seconds kWorthAReport = 60;
  Words lines = plain_notes(record);
  if (const size_t count = lines.size(); count > kMostNotes) {
    lines.resize(kMostNotes - 1);
    lines.push_back(fmt::format("`cubake report` has {} more notes", count - lines.size()));
  }
  if (tally_of(record).compiles > 0) {
    lines.insert(lines.begin(), headline_of(record));
    if (record.status.ok() && record.wall > kWorthAReport) {
      lines.emplace_back("`cubake report` shows where the time went");
    }
  }
  if (const auto failure = explain_failure(record, env)) {
    for (std::string& line : lines_of(*failure)) lines.push_back(std::move(line));
  }
  return lines;
}

BuildRecord with_earlier_kernels(BuildRecord record, const Settings& settings) {
  try {
    compare_kernels(record, load_last_record(settings.cache_dir));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): there is nothing to compare with.
  }
  return record;
}

// A mistyped command should not cost the report of a long build.
bool is_worth_keeping(const BuildRecord& record, const Environment& env) {
  if (tally_of(record).compiles > 0) return true;
  const std::optional<Failure> failure = explain_failure(record, env);
  return failure && !(failure->rerun.empty() && failure->first_error.empty());
}

}  // namespace

void close_build(const BuildRecord& record, const Settings& settings, const Environment& env) {
  const BuildRecord kept = fit_to_keep(record, env);
  Words lines;
  try {
    // Not by rename, so that /dev/stdout and named pipes work.
    if (!settings.summary.empty()) write_file(settings.summary, summary_json(kept));
  } catch (const Error& error) {
    lines.emplace_back(error.what());
  }
  try {
    if (is_worth_keeping(kept, env))
      save_last_record(with_earlier_kernels(kept, settings), settings.cache_dir);
  } catch (const Error& error) {
    if (!settings.quiet) lines.push_back(std::string("no report of this build: ") + error.what());
  }
  if (!settings.quiet) {
    for (std::string& line : closing_lines(kept, env)) lines.push_back(std::move(line));
  } else if (settings.warns_while_quiet) {
    for (std::string& note : plain_notes(kept)) {
      if (note.starts_with("warning: ")) lines.push_back(std::move(note));
    }
  }
  if (lines.empty()) return;

  const char* name = !takes_colour(STDERR_FILENO, env) ? "cubake:"
                     : record.status.ok()              ? "\x1b[1mcubake:\x1b[m"
                                                       : "\x1b[1;31mcubake:\x1b[m";
  std::string text = fresh_line(STDERR_FILENO, env);
  for (const std::string& line : lines) text += fmt::format("{} {}\n", name, printable(line));
  write_all(STDERR_FILENO, text);
}

}  // namespace cubake
