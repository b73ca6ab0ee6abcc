#pragma once

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cubake {

using Words = std::vector<std::string>;

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), word) != choices.end();
}
inline bool has_word(const Words& words, std::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}
bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts);
bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes);
bool any_starts_with(const Words& words, std::initializer_list<std::string_view> prefixes);

/// Keeps empty fields.
std::vector<std::string_view> split(std::string_view text, char separator);
/// Splits at runs of any of `separators`; no field is empty.
std::vector<std::string_view> split_fields(std::string_view text,
                                           std::string_view separators = " \t\r\n");
std::string join(const Words& words, std::string_view separator);
std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// The whole of `text` as a number.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Safe inside one terminal line: control characters and broken UTF-8 become `\xNN`.
std::string printable(std::string_view text);
/// Without the escape sequences that compilers colour their output with, and without tabs.
std::string strip_escapes(std::string_view output);
/// "1 file", "2 files".
std::string counted(size_t count, std::string_view noun);
/// A line that `sh` splits back into `words`.
std::string shell_join(const Words& words);

}  // namespace cubake
