// The report as JSON, as a page and as a trace.

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "report/analysis.h"
#include "report/record_file.h"
#include "report/report.h"
#include "report/tally.h"

namespace cubake {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kReportVersion = 1;
constexpr size_t kMostRowsOnPage = 40;
constexpr std::string_view kPage =
#include "report_page.inc"
    ;

double rounded_time(Seconds time) { return std::round(time * 1e3) / 1e3; }

template <typename Item, typename Convert>
Json json_list(const std::vector<Item>& items, Convert convert) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(convert(item));
  return list;
}

template <typename Number>
Json or_null(const std::optional<Number>& number) {
  return number ? Json(*number) : Json();
}

Json command_json(const CommandRecord& command) {
  return {{"source", command.source},
          {"compile", command.is_compile},
          {"requested", was_requested(command)},
          {"outcome", name_of(command.end)},
          {"reason", command.reason}};
}

Json steps_json(const BuildRecord& record) {
  const auto lanes = assign_lanes(record);
  return json_list(record.steps, [&](const StepRecord& step) -> Json {
    return {{"command", step.command},
            {"tool", step.tool},
            {"target", step.target},
            {"after", step.after},
            {"lane", or_null(lanes[static_cast<size_t>(&step - record.steps.data())])},
            {"start_s", step.started},
            {"lane_start_s", lane_start(step)},
            {"lane_end_s", lane_end(step)},
            {"end_s", step.ended},
            {"time_s", rounded_time(busy_time(step))},
            {"cpu_s", step.usage.cpu},
            {"peak_memory_bytes", step.usage.peak_memory},
            {"outcome", name_of(step.end)},
            {"node", step.node.empty() ? Json() : Json(step.node)},
            {"travel_s", rounded_time(step.travel)},
            {"shortcuts", step.shortcuts},
            {"note", step.note}};
  });
}

Json sample_json(const MemorySample& sample) {
  return {{"time_s", sample.time}, {"used_bytes", sample.used}, {"budget_bytes", sample.budget}};
}

Json tool_json(const ToolTotal& total) {
  return {{"tool", total.tool},
          {"steps", total.steps},
          {"time_s", rounded_time(total.time)},
          {"cpu_s", rounded_time(total.cpu)},
          {"peak_memory_bytes", total.peak_memory}};
}

Json header_json(const HeaderCost& header) {
  return {{"path", header.path}, {"files", header.files}, {"bytes", header.bytes}};
}

Json resources_json(const KernelResources& kernel) {
  return {{"registers", kernel.registers},
          {"spills", kernel.spills},
          {"stack_bytes", kernel.stack},
          {"shared_bytes", kernel.shared}};
}

Json kernel_json(const KernelRecord& kernel) {
  Json json = {{"name", kernel.now.name}, {"source", kernel.source}, {"target", kernel.now.target}};
  json.update(resources_json(kernel.now));
  json["before"] = kernel.before.empty() ? Json() : resources_json(kernel.before.front());
  return json;
}

Json saving_json(const Saving& saving) {
  return {{"change", saving.change},
          {"wall_s", rounded_time(saving.wall)},
          {"saved_s", rounded_time(saving.saved)}};
}

Json projection_json(const Projection& projection) {
  return {{"cores", projection.cores},
          {"nodes", projection.nodes},
          {"memory_bytes", or_null(projection.memory)},
          {"wall_s", rounded_time(projection.wall)},
          {"lower_bound_s", rounded_time(projection.lower_bound)},
          {"plain_order_s", rounded_time(projection.plain_order)},
          {"outside_s", rounded_time(projection.outside)}};
}

Json failure_json(const Failure& failure) {
  const Cause cause = failure.cause.value_or(Cause{"unknown"});
  // The cause may quote this machine's own paths, which are not from the record.
  return {{"what", failure.what},           {"first_error", failure.first_error},
          {"rerun", failure.rerun},         {"kind", cause.kind},
          {"cause", printable(cause.text)}, {"fix", printable(cause.fix)}};
}

Json report_tree(const Report& report) {
  const BuildRecord& record = report.record;
  const IdleTime idle = idle_time(record);
  const CriticalPath& path = report.critical_path;
  Json tree = {
      {"version", kReportVersion},
      {"command", shell_join(record.argv)},
      {"cwd", record.cwd},
      {"unix_time", record.unix_time},
      {"exit_status", record.status.shell_code()},
      {"jobs", record.jobs},
      {"cpus", record.cpus},
      {"wall_s", record.wall},
      {"cpu_s", record.cpu},
      {"peak_memory_bytes", record.peak_memory},
      {"idle_s",
       {{"before", rounded_time(idle.before)},
        {"between", rounded_time(idle.between)},
        {"after", rounded_time(idle.after)}}},
      {"wasted_look_ahead_s", rounded_time(tally_of(record).wasted_look_ahead)},
      {"critical_path", {{"time_s", rounded_time(path.time)}, {"steps", path.steps}}},
      {"failure", report.failure ? failure_json(*report.failure) : Json()},
      {"notes", plain_notes(record)},
      {"estimates", json_list(report.savings, saving_json)},
      {"replay", report.projection ? projection_json(*report.projection) : Json()},
      {"tools", json_list(totals_by_tool(record), tool_json)},
      {"headers", json_list(record.headers, header_json)},
      {"commands", json_list(record.commands, command_json)},
  };
  tree["steps"] = steps_json(record);
  tree["kernels"] = json_list(record.kernels, kernel_json);
  tree["memory"] = json_list(record.memory, sample_json);
  return tree;
}

Json table_json(const Table& table) {
  const auto column_json = [](const Column& column) -> Json {
    return {{"name", column.name}, {"numeric", column.numeric}};
  };
  return {{"title", table.title},
          {"columns", json_list(table.columns, column_json)},
          {"rows", table.rows}};
}

std::int64_t microseconds(Seconds time) { return std::llround(time * 1e6); }

Json trace_name(std::string_view of, size_t thread, const std::string& name) {
  return {{"ph", "M"}, {"pid", 1}, {"tid", thread}, {"name", of}, {"args", {{"name", name}}}};
}

}  // namespace

std::string report_json(const Report& report) { return report_tree(report).dump(1) + "\n"; }

std::string report_html(const Report& report) {
  Json data;
  data["report"] = report_tree(report);
  data["tables"] = json_list(tables_of(report, kMostRowsOnPage), table_json);
  data["failure"] = report.failure ? lines_of(*report.failure) : Words{};
  // With no `<`, nothing in the data can end its element or open a comment.
  return replace_all(kPage, "{{report}}", replace_all(data.dump(), "<", "\\u003c"));
}

std::string trace_json(const BuildRecord& record) {
  Json events = Json::array({trace_name("process_name", 1, "cubake")});
  const auto lanes = assign_lanes(record);
  size_t threads = 0;
  for (size_t i = 0; i < lanes.size(); ++i) {
    if (!lanes[i]) continue;
    const StepRecord& step = record.steps[i];
    const size_t thread = *lanes[i] + 1;
    threads = std::max(threads, thread);
    events.push_back({{"ph", "X"},
                      {"pid", 1},
                      {"tid", thread},
                      {"name", label_of(record, step)},
                      {"cat", step.tool},
                      {"ts", microseconds(lane_start(step))},
                      {"dur", microseconds(lane_end(step)) - microseconds(lane_start(step))},
                      {"args",
                       {{"source", record.commands[step.command].source},
                        {"outcome", name_of(step.end)},
                        {"cpu_s", step.usage.cpu},
                        {"peak_memory_bytes", step.usage.peak_memory},
                        {"note", step.note}}}});
  }
  for (size_t thread = 1; thread <= threads; ++thread) {
    events.push_back(trace_name("thread_name", thread, fmt::format("core {}", thread)));
  }
  for (const MemorySample& sample : record.memory) {
    events.push_back({{"ph", "C"},
                      {"pid", 1},
                      {"name", "memory"},
                      {"ts", microseconds(sample.time)},
                      {"args", {{"used", sample.used}, {"budget", sample.budget}}}});
  }
  return "{\"traceEvents\":" + events.dump() + "}\n";
}

}  // namespace cubake
