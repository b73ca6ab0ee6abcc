#include "shortcut/shared_includes/start_output.h"

#include <fmt/format.h>

#include "support/error.h"

namespace cubake {
namespace {

constexpr size_t kLongestGap = 8;  // gcc bridges a shorter one with blank lines, not a marker.

std::string marker(size_t line, std::string_view file, std::string_view flags = "") {
  return fmt::format("# {} \"{}\"{}\n", line, file, flags);
}

size_t expect_found(size_t position) {
  if (position == std::string_view::npos) throw Error("the preprocessor's output is unfamiliar");
  return position;
}

}  // namespace

StartOutput::StartOutput(std::string text, std::string name)
    : text_(std::move(text)), name_(std::move(name)) {
  const std::string first_line = marker(1, name_);
  head_end_ = expect_found(text_.rfind(first_line)) + first_line.size();
  const std::string quoted = " \"" + name_ + '"';
  size_t begin = head_end_;
  for (size_t at = begin; (at = text_.find(quoted, begin)) != std::string::npos;) {
    const size_t line = text_.rfind('\n', at) + 1;
    const size_t next = expect_found(text_.find('\n', at)) + 1;
    const std::string_view whole = std::string_view(text_).substr(line, next - line);
    const auto number = whole.starts_with("# ")
                            ? parse_number<size_t>(whole.substr(2, at - line - 2))
                            : std::nullopt;
    if (number.value_or(0) < 2) throw Error("a header uses the name of the source");
    if (whole.ends_with(" 2\n")) {
      entered_.push_back({*number - 2, text_.find_first_not_of('\n', begin), line});
    }
    begin = next;
  }
  if (entered_.empty()) throw Error("the shared includes add nothing");
}

// Includes after the last one entered are read again, and skipped again.
std::string StartOutput::rest_of(const std::string& source, std::string_view text,
                                 const SourceStart& start) const {
  const size_t last = entered_.back().include;
  return fmt::format("#line {} \"{}\"\n{}", start.lines.at(last) + 1, source,
                     text.substr(start.ends.at(last)));
}

std::string StartOutput::join(const std::string& source, const SourceStart& start,
                              std::string_view rest) const {
  std::string result = replace_all(std::string_view(text_).substr(0, head_end_), name_, source);
  result.reserve(text_.size() + rest.size());
  size_t line = 1;
  for (const Entered& header : entered_) {
    const size_t next = start.lines.at(header.include);
    result += next - line < kLongestGap ? std::string(next - line, '\n') : marker(next, source);
    result.append(text_, header.begin, header.end - header.begin);
    line = next + 1;
    result += marker(line, source, " 2");
  }
  // The rest lies between the marker of its #line and the return to the stand-in source.
  const std::string preamble = marker(line, source);
  rest.remove_prefix(expect_found(rest.find(preamble)) + preamble.size());
  const size_t closing = expect_found(rest.rfind(" \"" + name_ + "\" 2\n"));
  return result.append(rest.substr(0, expect_found(rest.rfind('#', closing))));
}

}  // namespace cubake
