// The same bytes as a stored record, as compiler output, as a note and as preprocessed text.

#include <cstdint>
#include <cstdlib>

#include "report/first_error.h"
#include "report/header_costs.h"
#include "report/record_file.h"
#include "report/report.h"
#include "support/error.h"
#include "support/redact.h"
#include "support/safe_values.h"

namespace {

using namespace cubake;

void read_as_record(const std::string& text) {
  BuildRecord record;
  try {
    record = decode_record(text);
  } catch (const Error&) {
    return;
  }
  // Explaining a failure may run the compiler that the record names.
  for (CommandRecord& command : record.commands) command.argv.clear();
  const Report report = make_report(record, {});
  report_html(report);
  trace_json(record);
  for (const Table& table : tables_of(report, 10)) render_table(table, 30, false);
}

void read_as_failure(const std::string& text) {
  const CommandRecord command{
      .requested = 0, .end = CommandEnd::kFailed, .output = error_excerpt(strip_escapes(text))};
  const BuildRecord record{.status = {.code = 1},
                           .commands = {command},
                           .notes = {text, "Python error: a:1: in f: " + text}};
  for (const std::string& line : lines_of(explain_failure(record, {}).value())) {
    if (line != printable(line)) std::abort();
  }
  decode_record(encode_record(record));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  read_as_record(text);
  read_as_failure(text);
  Redactor(Environment({text})).words({text, text});
  Redactor::of_unknown_values().words({text});
  safe_form_of_flag(text);
  std::vector<HeaderCost> costs;
  add_header_costs(text, costs);
  return 0;
}
