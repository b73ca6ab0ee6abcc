#include "report/report_command.h"

#include <fmt/format.h>

#include <ctime>

#include "report/record_file.h"
#include "report/report.h"
#include "report/tally.h"
#include "support/error.h"
#include "support/fd.h"
#include "support/files.h"
#include "support/terminal.h"

namespace cubake {
namespace {

constexpr size_t kMostRowsInTerminal = 10;

std::string local_time(std::int64_t unix_time) {
  const std::time_t time = unix_time;
  std::tm parts{};
  char text[32] = "";
  if (::localtime_r(&time, &parts) != nullptr) std::strftime(text, sizeof text, "%F %R", &parts);
  return text;
}

std::string terminal_report(const Report& report, const Environment& env) {
  const BuildRecord& record = report.record;
  const auto size = terminal_size(STDOUT_FILENO);
  const size_t width = size ? size->columns : 200;
  const bool colour = takes_colour(STDOUT_FILENO, env);
  std::string text;
  for (const std::string& line :
       {cut_to_width(shell_join(record.argv), 400),
        fmt::format("in {}, {}, exit status {}", record.cwd, local_time(record.unix_time),
                    record.status.shell_code()),
        headline_of(record)}) {
    text += join(wrap_text(line, width), "\n") + "\n";
  }
  if (report.projection) {
    return text + "\n" + render_table(table_of(*report.projection), width, colour);
  }
  for (const Table& table : tables_of(report, kMostRowsInTerminal)) {
    text += "\n" + render_table(table, width, colour);
  }
  // Not wrapped, so that the commands in it can be copied.
  if (report.failure) text += "\n" + join(lines_of(*report.failure), "\n") + "\n";
  return text;
}

void print_report(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text) && errno != EPIPE) throw system_error("cannot print");
}

}  // namespace

int report_command(const Settings& settings, const ReportOptions& options) {
  const Environment env = Environment::current();
  Report report = make_report(load_last_record(settings.cache_dir), env);
  if (options.cores || options.memory || options.nodes) {
    const unsigned cores = options.cores.value_or(std::max(report.record.jobs, 1U));
    report.projection =
        project_build(report.record, cores, options.memory, options.nodes.value_or(1));
  }

  if (!options.html.empty()) write_file(options.html, report_html(report));
  if (!options.trace.empty()) write_file(options.trace, trace_json(report.record));
  if (options.json) {
    print_report(report_json(report));
  } else if (options.html.empty() && options.trace.empty()) {
    print_report(terminal_report(report, env));
  }
  return 0;
}

}  // namespace cubake
