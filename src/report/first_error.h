#pragma once
// Finds the line that matters in a compiler's or linker's output.

#include <string>
#include <string_view>

namespace cubake {

/// The first error in plain `output`, as a part of it. Warnings, notes and quoted source are passed
/// over. If no line is marked as an error, the last line that says anything.
std::string_view first_error_line(std::string_view output);

/// Plain `output` from a little before its first error, in whole lines, up to a few kilobytes.
std::string error_excerpt(std::string_view output);

}  // namespace cubake
