#include "report/tally.h"

#include <fmt/format.h>

#include <set>

#include "report/failure.h"
#include "report/python_failure.h"
#include "support/files.h"

namespace cubake {

Tally tally_of(const BuildRecord& record) {
  Tally tally;
  for (const CommandRecord& command : record.commands) {
    if (!command.is_compile || !was_requested(command)) continue;
    // Such a probe was meant to fail, and would make a good build look like a bad one.
    if (command.end == CommandEnd::kFailed && record.status.ok() &&
        is_probe(command.source, command.cwd))
      continue;
    ++tally.compiles;
    tally.cached += command.end == CommandEnd::kCached;
    tally.fetched += command.was_fetched;
    tally.saved += command.saved;
    tally.passed_through += command.end == CommandEnd::kPassedThrough;
    tally.failed += command.end == CommandEnd::kFailed;
    tally.cancelled += command.end == CommandEnd::kCancelled;
  }
  for (const StepRecord& step : record.steps) {
    const bool ran = step.end == StepEnd::kRan || step.end == StepEnd::kFailed;
    tally.steps_run += ran;
    tally.steps_remote += ran && !step.node.empty();
    tally.steps_cached += step.end == StepEnd::kCached;
    tally.steps_retried += step.end == StepEnd::kRetried;
    if (was_wasted(record, step)) tally.wasted_look_ahead += busy_time(step);
  }
  return tally;
}

std::string label_of(const BuildRecord& record, const StepRecord& step) {
  std::string label = step.tool;
  label.append(" ").append(base_name(record.commands.at(step.command).source));
  return step.target.empty() ? label : label + " " + step.target;
}

std::string headline_of(const BuildRecord& record) {
  const Tally tally = tally_of(record);
  Words details;
  const auto mention = [&](size_t count, std::string_view what) {
    if (count > 0) details.push_back(fmt::format("{} {}", count, what));
  };
  mention(tally.cached, "from the cache");
  mention(tally.passed_through, "passed through");
  mention(tally.failed, "failed");
  mention(tally.cancelled, "cancelled");

  std::string line = counted(tally.compiles, "compile");
  if (!details.empty()) line += " (" + join(details, ", ") + ")";
  line +=
      fmt::format(" in {} on {}; {} of CPU", format_duration(record.wall),
                  counted(std::min(record.jobs, record.cpus), "core"), format_duration(record.cpu));
  if (record.peak_memory > 0) line += ", peak memory " + format_size(record.peak_memory);
  if (tally.steps_remote > 0)
    line += "; " + counted(tally.steps_remote, "step") + " on the cluster";
  if (tally.steps_retried > 0) line += "; " + counted(tally.steps_retried, "step") + " retried";
  return line;
}

Words plain_notes(const BuildRecord& record) {
  Words notes;
  std::set<std::string_view> seen;
  for (const std::string& note : record.notes) {
    if (!parse_python_failure(note) && seen.insert(note).second) notes.push_back(note);
  }
  return notes;
}

std::string summary_json(const BuildRecord& record) {
  constexpr int kSummaryVersion = 1;
  const Tally tally = tally_of(record);
  return fmt::format(R"({{
  "version": {},
  "wall_s": {:.3f},
  "cpu_s": {:.3f},
  "peak_memory_bytes": {},
  "commands": {{"total": {}, "cached": {}, "passed_through": {}}},
  "steps": {{"run": {}, "cached": {}, "retried": {}, "remote": {}}},
  "remote_cache": {{"hits": {}, "downloaded_bytes": {}, "uploaded_bytes": {}}}
}}
)",
                     kSummaryVersion, record.wall, record.cpu, record.peak_memory, tally.compiles,
                     tally.cached, tally.passed_through, tally.steps_run, tally.steps_cached,
                     tally.steps_retried, tally.steps_remote, tally.fetched,
                     record.traffic.downloaded, record.traffic.uploaded);
}

}  // namespace cubake
