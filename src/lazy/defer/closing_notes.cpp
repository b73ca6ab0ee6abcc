#include "lazy/defer/closing_notes.h"

#include <fmt/format.h>

#include <map>

#include "lazy/kernel/verify_kernels.h"
#include "report/failure.h"
#include "report/tally.h"
#include "support/files.h"

namespace cubake::lazy {

void record_deferral(const Compile& compile, CommandRecord& command) {
  if (is_probe(command.source, compile.original.cwd)) return;
  command.why_not_deferred = compile.why_not_deferred;
  command.is_deferred = compile.defers_kernels && compile.why_not_deferred.empty();
}

Words closing_notes(const BuildRecord& record) {
  size_t deferred = 0;
  std::map<std::string, Words> sources_by_reason;
  for (const CommandRecord& command : record.commands) {
    if (!was_requested(command)) continue;
    deferred += command.is_deferred && command.is_compile ? 1 : 0;
    if (!command.why_not_deferred.empty()) {
      sources_by_reason[command.why_not_deferred].push_back(command.source);
    }
  }
  Words notes;
  if (deferred > 0) {
    notes.push_back(fmt::format("--lazy deferred the kernels of {} until they are launched",
                                counted(deferred, "file")));
  }
  std::optional<size_t> compared;
  for (const StepRecord& step : record.steps) {
    if (const auto count = count_compared(step.note)) compared = compared.value_or(0) + *count;
  }
  if (compared) {
    notes.push_back(
        fmt::format("--verify compared {} with the plain build's, counting one for each target",
                    counted(*compared, "lazy kernel")));
  }
  for (const auto& [reason, sources] : sources_by_reason) {
    const size_t others = sources.size() - 1;
    notes.push_back(fmt::format("warning: --lazy did not defer the kernels of {}{}: {}",
                                base_name(sources.front()),
                                others > 0 ? " and " + counted(others, "other file") : "", reason));
  }
  return notes;
}

}  // namespace cubake::lazy
