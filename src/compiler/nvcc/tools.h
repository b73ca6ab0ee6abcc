#pragma once
// What cudafe++, cicc, ptxas and fatbinary read beside their inputs. They search for nothing.

#include <string_view>

#include "plan/step.h"

namespace cubake {

/// The tool that gets this option chooses the module's id, and the others read it from a file.
constexpr std::string_view kWritesModuleId = "--gen_module_id_file";

bool is_read_by_nvidia_tools(std::string_view variable);
/// Whether nvcc hands the variable's words to one of the tools.
bool is_tool_flags_variable(std::string_view variable);

/// The first of the options in `list`, as given to `-Xptxas` and its like, that is not known to
/// leave all files alone. Empty if there is none.
std::string first_unknown_tool_option(std::string_view list);

/// The arguments that may name a file outside the work folder.
Words paths_named_by(const Step& step);
/// Empty unless the step is cicc's.
std::string libdevice_of(const Step& step);

}  // namespace cubake
