// `cubake report`

#include <fmt/format.h>

#include <ctime>

#include "report/record_file.h"
#include "report/report.h"
#include "report/reporter.h"
#include "report/tally.h"
#include "support/error.h"
#include "support/fd.h"
#include "support/files.h"
#include "support/terminal.h"

namespace cubake {
namespace {

constexpr std::string_view kReportUsage = R"(Usage: cubake report [OPTIONS]

Shows where the last build's time and memory went.

  --html FILE     write one page with a timeline and a table of all steps
  --trace FILE    write a trace for Perfetto
  --json          print the report as JSON
  --cores N       estimate the build's time on a machine with N cores
  --memory SIZE   and with this much memory for its steps (default: enough)
  --nodes N       and on N such machines, with --cluster

Examples:
  cubake report --html build.html
  cubake report --cores 48 --memory 192G
)";

constexpr unsigned kMostCores = 65536;
constexpr unsigned kMostNodes = 1024;
constexpr size_t kMostRowsInTerminal = 10;

struct ReportOptions {
  std::string html;
  std::string trace;
  bool json = false;
  bool help = false;
  std::optional<unsigned> cores;
  std::optional<unsigned> nodes;
  std::optional<Bytes> memory;
};

void set_report_option(ReportOptions& options, std::string_view name, const std::string& value) {
  if (value.empty()) throw Error(fmt::format("{} needs a value", name));
  if (name == "--cores") {
    options.cores = parse_number<unsigned>(trim(value)).value_or(0);
    if (*options.cores == 0 || *options.cores > kMostCores) {
      throw Error(fmt::format("--cores takes a number from 1 to {}, not '{}'", kMostCores, value));
    }
  } else if (name == "--nodes") {
    options.nodes = parse_number<unsigned>(trim(value)).value_or(0);
    if (*options.nodes == 0 || *options.nodes > kMostNodes) {
      throw Error(fmt::format("--nodes takes a number from 1 to {}, not '{}'", kMostNodes, value));
    }
  } else if (name == "--memory") {
    options.memory = parse_size(value).value_or(0);
    if (*options.memory < kMiB) {
      throw Error(fmt::format("--memory takes a size such as 800M or 24G, not '{}'", value));
    }
  } else {
    (name == "--html" ? options.html : options.trace) = value;
  }
}

ReportOptions parse_report_options(const Words& arguments) {
  ReportOptions options;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    const std::string name = word.substr(0, word.find('='));
    if (word == "--json") {
      options.json = true;
    } else if (is_one_of(word, {"-h", "--help"})) {
      options.help = true;
    } else if (!is_one_of(name, {"--html", "--trace", "--cores", "--memory", "--nodes"})) {
      throw Error(fmt::format("report does not take '{}'; see `cubake report --help`", word));
    } else if (name != word) {
      set_report_option(options, name, word.substr(name.size() + 1));
    } else {
      const bool has_value = i + 1 < arguments.size() && !arguments[i + 1].starts_with("--");
      set_report_option(options, name, has_value ? arguments[++i] : "");
    }
  }
  return options;
}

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

int report_command(const Settings& settings, const Words& arguments) {
  const ReportOptions options = parse_report_options(arguments);
  if (options.help) {
    print_report(kReportUsage);
    return 0;
  }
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
