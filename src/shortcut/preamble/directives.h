#pragma once

#include <string_view>
#include <vector>

namespace cubake {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct Directive {
  std::string_view name;
  std::string_view argument;  ///< For an #include, the header with its quotes or angle brackets.
  size_t line = 0;            ///< From 1.
  size_t end = 0;             ///< The offset of the next line.
};

/// The directives that come before all else in a source but comments. Stops at anything unusual,
/// which the preprocessor then reads for itself.
std::vector<Directive> leading_directives(std::string_view text);

}  // namespace cubake
