#include "report/first_error.h"

#include "support/text.h"
#include "toolchain/translations.h"

namespace cubake {
namespace {

size_t earliest_of(std::string_view line, std::initializer_list<std::string_view> marks) {
  size_t earliest = std::string_view::npos;
  for (const std::string_view mark : marks) earliest = std::min(earliest, line.find(mark));
  return earliest;
}

bool is_error_line(std::string_view line) {
  // Quoted source, carets and instantiation contexts are indented.
  if (line.empty() || line[0] == ' ' || line[0] == '\t') return false;
  if (starts_with_any(line, {"error:", "fatal error:", "Error:", "Killed", "Segmentation fault"})) {
    return true;
  }
  const size_t error = earliest_of(
      line, {": error:", ": error #", ": error ", ": fatal error:", ": fatal:", " fatal  ",
             " error  ", "atastrophic error", ": Error:", ": Fatal error:", "LLVM ERROR",
             "internal compiler error", ": internal error", "Internal Compiler Error",
             // The linkers and the C library use no mark.
             "undefined reference to", "multiple definition of", ": cannot find ", ": cannot open ",
             "relocation truncated", "can not be used when making", "file format not recognized",
             "final link failed", "out of memory", "memory exhausted", "std::bad_alloc",
             "No space left on device", "Disk quota exceeded", ": not found", "command not found"});
  return error < earliest_of(line, {": warning", " warning :", ": note:", ": remark", " info  "});
}

}  // namespace

std::string_view first_error_line(std::string_view output) {
  std::string_view last = output.substr(0, 0);
  for (const std::string_view line : split(output, '\n')) {
    // collect2 and clang only repeat that the linker failed; what the linker said comes first.
    const std::string english = in_english(line);
    const bool is_echo = contains_any(english, {"ld returned ", "linker command failed"});
    if (is_echo && !last.empty()) return last;
    if (is_error_line(english)) return line;
    if (!trim(line).empty()) last = line;
  }
  return last;
}

std::string error_excerpt(std::string_view output) {
  constexpr size_t kBefore = 1024;
  constexpr size_t kAfter = 8192;
  const std::string_view line = first_error_line(output);
  const auto at = static_cast<size_t>(line.data() - output.data());
  const size_t start = at <= kBefore ? 0 : output.find('\n', at - kBefore) + 1;
  size_t end = output.size();
  if (end - at > kAfter) {
    // Never inside a word: half a secret would no longer be recognised.
    end = output.rfind(line.size() < kAfter ? '\n' : ' ', at + kAfter);
    if (end == std::string_view::npos || end < at) end = at + kAfter;
  }
  return std::string(output.substr(start, end - start));
}

}  // namespace cubake
