#include "shortcut/preamble/directives.h"

#include "support/text.h"

namespace cubake {
namespace {

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

// False if the line holds more than comments, or a comment that the compiler may warn of.
bool skip_comments(std::string_view line, bool& in_comment) {
  while (true) {
    if (in_comment) {
      const size_t end = line.find("*/");
      if (line.find("/*") < end) return false;
      if (end == std::string_view::npos) return true;
      line.remove_prefix(end + 2);
      in_comment = false;
    }
    line = skip_blanks(line);
    if (!line.starts_with("/*")) return line.empty() || line.starts_with("//");
    line.remove_prefix(2);
    in_comment = true;
  }
}

// Nothing unless the line is a whole directive, and literal if it is an #include.
std::optional<Directive> read_directive(std::string_view line) {
  line = skip_blanks(line);
  if (!line.starts_with('#')) return std::nullopt;
  line = skip_blanks(line.substr(1));
  const std::string_view name =
      line.substr(0, line.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
  line = skip_blanks(line.substr(name.size()));
  size_t end = std::min({line.find("/*"), line.find("//"), line.size()});
  if (name == "include") {
    if (!starts_with_any(line, {"<", "\""})) return std::nullopt;
    end = line.find(line.front() == '<' ? '>' : '"', 1);
    if (end++ == std::string_view::npos) return std::nullopt;
  } else if (end < line.size() && contains(line.substr(0, end), "\"")) {
    return std::nullopt;  // What looks like a comment may be part of a string.
  }
  bool in_comment = false;
  if (!skip_comments(line.substr(end), in_comment) || in_comment) return std::nullopt;
  return Directive{name, trim(line.substr(0, end))};
}

// It may be joined to the next line, or count as two.
bool is_irregular(std::string_view line) {
  return trim(line).ends_with('\\') || contains(line, "??") ||
         line.find_first_of(std::string_view("\r\0", 2)) != std::string_view::npos;
}

}  // namespace

std::vector<Directive> leading_directives(std::string_view text) {
  std::vector<Directive> directives;
  bool in_comment = false;
  size_t offset = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  for (size_t number = 1;; ++number) {
    const size_t end = text.find('\n', offset);
    if (end == std::string_view::npos) return directives;
    std::string_view line = text.substr(offset, end - offset);
    if (line.ends_with('\r')) line.remove_suffix(1);
    offset = end + 1;
    if (is_irregular(line)) return directives;
    if (const auto directive = in_comment ? std::nullopt : read_directive(line)) {
      directives.push_back({directive->name, directive->argument, number, offset});
    } else if (!skip_comments(line, in_comment)) {
      return directives;
    }
  }
}

}  // namespace cubake
