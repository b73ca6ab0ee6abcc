#pragma once
// What the closing lines say of `--lazy`.

#include "plan/compile.h"
#include "report/record.h"

namespace cubake::lazy {

/// For a command that has succeeded. A configure step's probes are left out.
void record_deferral(const Compile& compile, CommandRecord& command);

/// Counts the files that were deferred and the kernels that `--verify` compared, and has a warning
/// for each reason why files were not deferred. Empty for a build without `--lazy`.
Words closing_notes(const BuildRecord& record);

}  // namespace cubake::lazy
