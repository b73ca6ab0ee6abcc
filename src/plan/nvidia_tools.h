#pragma once
// What cudafe++, cicc, ptxas and fatbinary read beside their inputs. They search for nothing.

#include <string_view>

#include "plan/step.h"

namespace cubake {

bool is_read_by_nvidia_tools(std::string_view variable);
/// The arguments that may name a file outside the work folder, as `-Xptxas --options-file` does.
Words paths_named_by(const Step& step);
/// Empty unless the step is cicc's.
std::string libdevice_of(const Step& step);

}  // namespace cubake
