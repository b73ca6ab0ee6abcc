#pragma once
// Each kernel's resources, and how they changed.

#include "report/record.h"
#include "support/table.h"

namespace cubake {

/// Notes in `record` what each kernel needed in the last build that had it.
void compare_kernels(BuildRecord& record, const BuildRecord& last);

/// Those that changed come first, and then those that need most.
Table kernel_table(const BuildRecord& record);

}  // namespace cubake
