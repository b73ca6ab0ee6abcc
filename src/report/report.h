#pragma once
// One build's report, and the forms that it can take.

#include "report/estimates.h"
#include "report/failure.h"
#include "support/table.h"

namespace cubake {

struct Report {
  BuildRecord record;  ///< As decode_record gives it: without secrets, and printable.
  std::optional<Failure> failure;
  CriticalPath critical_path;
  std::vector<Saving> savings;
  std::optional<Projection> projection;
};

Report make_report(BuildRecord record, const Environment& env);

/// The sections that the terminal and the page share. Longer lists are cut to `most_rows`.
std::vector<Table> tables_of(const Report& report, size_t most_rows);
Table table_of(const Projection& projection);

/// As docs/reference.md describes it.
std::string report_json(const Report& report);
/// One page that needs no other file.
std::string report_html(const Report& report);
/// In the Trace Event Format, which Perfetto reads.
std::string trace_json(const BuildRecord& record);

}  // namespace cubake
