#include "shortcut/dropping/place.h"

#include <fmt/format.h>

#include "support/text.h"

namespace cubake::dropping {

void Place::move_to(size_t offset) {
  for (size_t end = text_.find('\n', line_start_); end < offset; end = text_.find('\n', end + 1)) {
    ++line_;
    if (text_[line_start_] == '#') read_marker(text_.substr(line_start_, end - line_start_));
    line_start_ = end + 1;
  }
}

// `# 12 "file" 1 3`, or cudafe++'s `# 12`.
void Place::read_marker(std::string_view line) {
  line = trim(line.substr(1));
  const auto number = parse_number<size_t>(line.substr(0, line.find(' ')));
  if (!number) return;
  line_ = *number;
  const size_t open = line.find('"');
  if (open == std::string_view::npos) return;
  const size_t end = line.rfind('"') + 1;
  file_ = line.substr(open, end - open);
  is_system_ = contains(line.substr(end), "3");
}

std::string Place::marker() const {
  return fmt::format("\n# {} {}{}\n", line_, file_, is_system_ ? " 3" : "");
}

}  // namespace cubake::dropping
