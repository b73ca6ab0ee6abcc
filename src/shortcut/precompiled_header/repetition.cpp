#include "shortcut/precompiled_header/repetition.h"

#include <fmt/format.h>

#include <map>

#include "support/text.h"

namespace cubake {

std::string_view macro_of(std::string_view line) {
  if (!starts_with_any(line, {"#define ", "#undef "})) return {};
  line.remove_prefix(line.find(' ') + 1);
  return line.substr(0, line.find_first_of(" \t("));
}

bool changes_nothing(std::string_view first, std::string_view second) {
  std::map<std::string_view, std::string_view> after;  // The last line about each macro.
  for (const std::string_view line : split(second, '\n')) {
    if (line.starts_with("# ") || trim(line).empty()) continue;
    if (macro_of(line).empty()) return false;
    after[macro_of(line)] = line;
  }
  if (after.empty()) return true;
  std::map<std::string_view, std::string_view> before;
  for (const std::string_view line : split(first, '\n')) {
    if (after.contains(macro_of(line))) before[macro_of(line)] = line;
  }
  return before == after;
}

std::string placed_code(std::string_view text, std::string_view here) {
  std::string code;
  std::string_view file;
  size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (const size_t quote = line.find('"'); line.starts_with("# ") && quote != line.npos) {
      number = parse_number<size_t>(trim(line.substr(1, quote - 1))).value_or(1) - 1;
      file = line.substr(quote + 1, line.rfind('"') - quote - 1);
      if (file.starts_with(here)) file.remove_prefix(here.size());
    } else if (!trim(line).empty() && macro_of(line).empty()) {
      code += fmt::format("{}:{}:{}\n", file, number, line);
    }
  }
  return code;
}

bool touches_macro(std::string_view text, std::string_view macro) {
  for (size_t at = 0; (at = text.find(macro, at)) != std::string_view::npos; ++at) {
    const std::string_view from_line = text.substr(text.rfind('\n', at) + 1);
    if (macro_of(from_line.substr(0, from_line.find('\n'))) == macro) return true;
  }
  return false;
}

}  // namespace cubake
