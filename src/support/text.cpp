#include "support/text.h"

#include <fmt/format.h>

#include <cctype>
#include <cstring>

namespace cubake {
namespace {

bool is_printable(std::uint32_t code_point) {
  const bool is_control = code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0);
  return !is_control && code_point != fmt::detail::invalid_code_point;
}

}  // namespace

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool any_starts_with(const Words& words, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(words.begin(), words.end(),
                     [&](const std::string& word) { return starts_with_any(word, prefixes); });
}

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return contains(text, part); });
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> fields;
  while (true) {
    const size_t end = text.find(separator);
    fields.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return fields;
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string_view> split_fields(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> fields;
  size_t start = 0;
  while ((start = text.find_first_not_of(separators, start)) != std::string_view::npos) {
    const size_t end = text.find_first_of(separators, start);
    fields.push_back(text.substr(start, end - start));
    start = end;
  }
  return fields;
}

std::string join(const Words& words, std::string_view separator) {
  std::string joined;
  for (const std::string& word : words) {
    if (&word != words.data()) joined += separator;
    joined += word;
  }
  return joined;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t start = text.find_first_not_of(kSpace);
  if (start == std::string_view::npos) return {};
  return text.substr(start, text.find_last_not_of(kSpace) - start + 1);
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  result.reserve(text.size());
  // In megabytes of code, memmem is several times as fast as string_view::find.
  while (!from.empty() && !text.empty()) {
    const void* found = ::memmem(text.data(), text.size(), from.data(), from.size());
    if (found == nullptr) break;
    const size_t at = static_cast<const char*>(found) - text.data();
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string printable(std::string_view text) {
  std::string result;
  fmt::detail::for_each_codepoint(text, [&](std::uint32_t code_point, fmt::string_view bytes) {
    if (is_printable(code_point)) {
      result.append(bytes.data(), bytes.size());
    } else {
      for (const unsigned char byte : bytes) result += fmt::format("\\x{:02x}", byte);
    }
    return true;
  });
  return result;
}

std::string strip_escapes(std::string_view output) {
  std::string plain;
  for (size_t at = 0; at < output.size(); ++at) {
    const std::string_view rest = output.substr(at);
    if (rest.starts_with("\x1b[")) {
      at += 2;
      while (at < output.size() && output[at] >= 0x20 && output[at] < 0x40) ++at;
    } else if (rest.starts_with("\x1b]8;")) {  // gcc links a warning to its manual.
      at = std::min(output.find_first_of("\a\x1b\n", at + 1), output.size());
      if (output.substr(at).starts_with("\x1b\\")) ++at;
    } else if (rest[0] != '\r') {
      plain += rest[0] == '\t' ? ' ' : rest[0];
    }
  }
  return plain;
}

std::string counted(size_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

std::string shell_join(const Words& words) {
  const auto needs_no_quotes = [](unsigned char c) {
    return std::isalnum(c) != 0 || contains("_-+=/.,:@%", std::string(1, static_cast<char>(c)));
  };
  Words quoted;
  for (const std::string& word : words) {
    const bool bare = !word.empty() && std::all_of(word.begin(), word.end(), needs_no_quotes);
    quoted.push_back(bare ? word : "'" + replace_all(word, "'", "'\\''") + "'");
  }
  return join(quoted, " ");
}

}  // namespace cubake
