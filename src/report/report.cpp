#include "report/report.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "plan/step.h"
#include "report/analysis.h"
#include "report/kernels.h"
#include "report/tally.h"
#include "support/files.h"

namespace cubake {
namespace {

constexpr size_t kLargestSteps = 5;

Column figures(std::string name) { return {std::move(name), true}; }

std::string percent_of(double part, double whole) {
  return fmt::format("{:.0f}%", whole > 0 ? 100 * part / whole : 0);
}

Table time_by_tool(const BuildRecord& record) {
  Table table{"Where the steps' time went",
              {{"tool"}, figures("steps"), figures("time"), figures("share"), figures("memory")}};
  const std::vector<ToolTotal> totals = totals_by_tool(record);
  Seconds all = 0;
  for (const ToolTotal& total : totals) all += total.time;
  for (const ToolTotal& total : totals) {
    table.rows.push_back({total.tool, std::to_string(total.steps), format_duration(total.time),
                          percent_of(total.time, all), format_size(total.peak_memory)});
  }
  return table;
}

// Empty unless a cluster took part.
Table time_by_node(const BuildRecord& record) {
  Table table{"Where the steps ran",
              {{"node"}, figures("steps"), figures("time"), figures("dispatch and transfer")}};
  struct Total {
    size_t steps = 0;
    Seconds time = 0;
    Seconds travel = 0;
  };
  std::map<std::string, Total> totals;
  for (const StepRecord& step : record.steps) {
    if (step.end != StepEnd::kRan && step.end != StepEnd::kFailed) continue;
    Total& total = totals[step.node];
    total = {total.steps + 1, total.time + busy_time(step), total.travel + step.travel};
  }
  if (totals.size() == totals.count("")) return table;
  for (const auto& [node, total] : totals) {
    table.rows.push_back({node.empty() ? "here" : node, std::to_string(total.steps),
                          format_duration(total.time),
                          node.empty() ? "" : format_duration(total.travel)});
  }
  return table;
}

Table wall_time(const BuildRecord& record) {
  Table table{"Where the wall time went", {{"phase"}, figures("time"), figures("share")}};
  const auto add = [&](const std::string& phase, Seconds time) {
    table.rows.push_back({phase, format_duration(time), percent_of(time, record.wall)});
  };
  if (record.steps.empty()) return table;
  const IdleTime idle = idle_time(record);
  const Seconds active = std::max(record.wall - idle.before - idle.between - idle.after, 0.0);
  Seconds work = 0;
  for (const StepRecord& step : record.steps) work += busy_time(step);
  add("before the first step", idle.before);
  add(fmt::format("steps running, {:.1f} of {} at once on average", active > 0 ? work / active : 0,
                  record.jobs),
      active);
  add("between steps, none running", idle.between);
  add("after the last step", idle.after);
  return table;
}

Table step_table(std::string title, const BuildRecord& record, const std::vector<size_t>& steps) {
  Table table{std::move(title), {{"step"}, figures("time"), figures("memory")}};
  for (const size_t index : steps) {
    const StepRecord& step = record.steps[index];
    table.rows.push_back({label_of(record, step), format_duration(busy_time(step)),
                          format_size(step.usage.peak_memory)});
  }
  return table;
}

Table critical_path_table(const BuildRecord& record, const CriticalPath& path) {
  Table table = step_table("Critical path: " + format_duration(path.time), record, path.steps);
  Seconds rest = path.time;
  for (const size_t index : path.steps) rest -= busy_time(record.steps[index]);
  if (!path.steps.empty() && rest >= 1)
    table.rows.push_back({"the build's own work between commands", format_duration(rest), ""});
  return table;
}

template <typename Measure>
std::vector<size_t> largest_steps(const BuildRecord& record, Measure measure) {
  std::vector<size_t> steps;
  for (size_t i = 0; i < record.steps.size(); ++i) {
    if (record.steps[i].end != StepEnd::kCached) steps.push_back(i);
  }
  std::stable_sort(steps.begin(), steps.end(), [&](size_t a, size_t b) {
    return measure(record.steps[a]) > measure(record.steps[b]);
  });
  steps.resize(std::min(steps.size(), kLargestSteps));
  return steps;
}

using NamesByReason = std::map<std::string, Words>;

// The commonest reason first, each with its first few names.
Table reason_table(std::string title, const NamesByReason& groups, std::string kind = "reason") {
  std::vector<const NamesByReason::value_type*> order;
  order.reserve(groups.size());
  for (const auto& group : groups) order.push_back(&group);
  std::stable_sort(order.begin(), order.end(), [](const auto* a, const auto* b) {
    return a->second.size() > b->second.size();
  });
  Table table{std::move(title), {{std::move(kind)}, figures("count"), {"which"}}};
  for (const auto* group : order) {
    Words names = group->second;
    if (names.size() > 2) names = {names[0], names[1], "..."};
    table.rows.push_back({group->first.empty() ? "none was recorded" : group->first,
                          std::to_string(group->second.size()), join(names, ", ")});
  }
  return table;
}

NamesByReason compiles_that_ended(const BuildRecord& record, CommandEnd end) {
  NamesByReason groups;
  for (const CommandRecord& command : record.commands) {
    if (command.end == end && command.is_compile && was_requested(command)) {
      groups[command.reason].emplace_back(base_name(command.source));
    }
  }
  return groups;
}

NamesByReason retried_steps(const BuildRecord& record) {
  NamesByReason groups;
  for (const StepRecord& step : record.steps) {
    if (step.end == StepEnd::kRetried) groups[step.note].push_back(label_of(record, step));
  }
  return groups;
}

NamesByReason steps_with_shortcuts(const BuildRecord& record) {
  NamesByReason groups;
  for (const StepRecord& step : record.steps) {
    if (step.end != StepEnd::kRan) continue;
    for (const std::string& name : step.shortcuts) {
      const bool was_kept = name == "precompiled-header" && contains(step.note, kKeptHeaderNote);
      groups[was_kept ? name + ", left by an earlier build" : name].push_back(
          label_of(record, step));
    }
  }
  return groups;
}

Table wasted_look_ahead(const BuildRecord& record) {
  std::set<std::uint32_t> commands;
  for (const StepRecord& step : record.steps) {
    if (was_wasted(record, step)) commands.insert(step.command);
  }
  NamesByReason groups;
  for (const std::uint32_t index : commands) {
    const CommandRecord& command = record.commands[index];
    groups[was_requested(command) ? command.reason : "the command differed, or a file was written"]
        .emplace_back(base_name(command.source));
  }
  return reason_table("Wasted look-ahead: " + format_duration(tally_of(record).wasted_look_ahead),
                      groups);
}

// From where an #include would spell it, if that can be told.
std::string header_name(std::string_view path, std::string_view cwd) {
  const size_t folder = path.rfind("/include/");
  if (folder != std::string_view::npos) return std::string(path.substr(folder + 9));
  const bool is_own = path.size() > cwd.size() && is_inside(path, cwd);
  return std::string(is_own ? path.substr(cwd.size() + !cwd.ends_with('/')) : path);
}

Table costliest_headers(const BuildRecord& record, size_t most_rows) {
  std::vector<HeaderCost> headers = record.headers;
  std::stable_sort(headers.begin(), headers.end(),
                   [](const HeaderCost& a, const HeaderCost& b) { return a.bytes > b.bytes; });
  headers.resize(std::min(headers.size(), most_rows));
  Table table{"Costliest headers, by the text that they bring in",
              {{"header"}, figures("files"), figures("text")}};
  for (const HeaderCost& header : headers) {
    table.rows.push_back({header_name(header.path, record.cwd), std::to_string(header.files),
                          format_size(header.bytes)});
  }
  return table;
}

Table savings_table(const std::vector<Saving>& savings) {
  Table table{"What would save time (estimates, by replay)",
              {{"with"}, figures("wall time"), figures("saves")}};
  for (const Saving& saving : savings) {
    table.rows.push_back({saving.change, format_duration(saving.wall),
                          saving.saved < 0.05 ? "nothing" : format_duration(saving.saved)});
  }
  return table;
}

Table notes_table(const BuildRecord& record) {
  Table table{"Notes", {{"note"}}};
  for (const std::string& note : plain_notes(record)) table.rows.push_back({note});
  return table;
}

}  // namespace

Report make_report(BuildRecord record, const Environment& env) {
  Report report{std::move(record)};
  report.failure = explain_failure(report.record, env);
  report.critical_path = critical_path(report.record);
  report.savings = estimate_savings(report.record);
  return report;
}

Table table_of(const Projection& projection) {
  const auto row = [&](const char* order, Seconds wall) {
    const Seconds ours = projection.wall - projection.outside;
    const Seconds commands = wall - projection.outside;
    return Words{order, format_duration(wall), format_duration(commands),
                 fmt::format("{:.2f}x", ours > 0 ? commands / ours : 1)};
  };
  const std::string nodes = projection.nodes > 1 ? counted(projection.nodes, "node") + " of " : "";
  return {fmt::format("On {}{} with {} (estimates, by replay)", nodes,
                      counted(projection.cores, "core"),
                      projection.memory ? format_size(*projection.memory) : "no memory limit"),
          {{"order"}, figures("wall time"), figures("first to last command"), figures("ratio")},
          {row("cubake", projection.wall), row("lower bound", projection.lower_bound),
           row("the plain build's default", projection.plain_order)}};
}

std::vector<Table> tables_of(const Report& report, size_t most_rows) {
  const BuildRecord& record = report.record;
  const CriticalPath& path = report.critical_path;
  const auto memory_of = [](const StepRecord& step) { return step.usage.peak_memory; };
  std::vector<Table> tables = {
      wall_time(record),
      time_by_tool(record),
      time_by_node(record),
      critical_path_table(record, path),
      costliest_headers(record, kLargestSteps),
      step_table("Longest steps", record, largest_steps(record, busy_time)),
      step_table("Steps with the most memory", record, largest_steps(record, memory_of)),
      reason_table("Cache misses", compiles_that_ended(record, CommandEnd::kBuilt)),
      reason_table("Shortcuts taken", steps_with_shortcuts(record), "shortcut"),
      reason_table("Retries", retried_steps(record)),
      wasted_look_ahead(record),
      reason_table("Passed through", compiles_that_ended(record, CommandEnd::kPassedThrough)),
      savings_table(report.savings),
      kernel_table(record),
  };
  for (Table& table : tables) {
    if (table.rows.size() <= most_rows) continue;
    const size_t hidden = table.rows.size() - most_rows + 1;
    table.rows.resize(most_rows - 1);
    table.rows.emplace_back(table.columns.size())[0] = fmt::format("{} more in --json", hidden);
  }
  if (report.projection) tables.push_back(table_of(*report.projection));
  tables.push_back(notes_table(record));
  std::erase_if(tables, [](const Table& table) { return table.rows.empty(); });
  return tables;
}

}  // namespace cubake
