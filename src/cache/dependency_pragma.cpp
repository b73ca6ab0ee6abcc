#include "cache/dependency_pragma.h"

#include <algorithm>
#include <cctype>
#include <cstring>

#include "support/text.h"

namespace cubake {
namespace {

constexpr std::string_view kPragmaName = "dependency";

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// Removes the last name or sign from `text` and returns it. Comments and line splices are skipped.
std::string_view take_last_token(std::string_view& text) {
  while (true) {
    text = text.substr(0, text.find_last_not_of(" \t\r\n\\") + 1);
    if (!text.ends_with("*/")) break;
    const size_t comment = text.rfind("/*");
    if (comment == std::string_view::npos) break;
    text = text.substr(0, comment);
  }
  size_t start = text.size();
  while (start > 0 && is_name_letter(text[start - 1])) --start;
  if (start == text.size() && start > 0) --start;
  const std::string_view token = text.substr(start);
  text.remove_suffix(token.size());
  return token;
}

// Comments speak of "the GCC dependency" too, and a header with those words must stay cached.
bool may_come_before_pragma(std::string_view before) {
  const std::string_view token = take_last_token(before);
  return is_one_of(token, {"pragma", "\"", "(", ")", ",", "="}) ||
         take_last_token(before) == "define";
}

bool starts_with_file_name(std::string_view text) {
  const size_t start = text.find_first_not_of(" \t\r\n\\");
  return start > 0 && start < text.size() - 1 && (text[start] == '"' || text[start] == '<') &&
         (is_name_letter(text[start + 1]) || text[start + 1] == '.' || text[start + 1] == '/');
}

// Whether what follows `before` is the start of a macro's body, in a directive or in an option.
bool defines_macro(std::string_view before) {
  if (before.starts_with("-D") && before.ends_with('=')) return true;
  if (!before.ends_with(' ') && !before.ends_with('\t')) return false;
  take_last_token(before);
  return take_last_token(before) == "define" && take_last_token(before) == "#";
}

bool is_pragma_between(std::string_view before, std::string_view after) {
  if (!after.empty() && is_name_letter(after.front())) return false;
  if (defines_macro(before)) return true;
  std::string_view token = take_last_token(before);
  // A macro may add the `GCC` by itself.
  if (is_one_of(token, {"(", ","}) && starts_with_file_name(after)) return true;
  if (token == ",") token = take_last_token(before);
  return is_one_of(token, {"GCC", "clang"}) && may_come_before_pragma(before);
}

bool has_pragma_as_spelled(std::string_view text) {
  size_t end = 0;
  // This is several times as fast as `find`, which stops at every `d`.
  while (const void* found = ::memmem(text.data() + end, text.size() - end, kPragmaName.data(),
                                      kPragmaName.size())) {
    const auto start = static_cast<size_t>(static_cast<const char*>(found) - text.data());
    const size_t near = std::min(start, kLongestDependencyPragma);
    end = start + kPragmaName.size();
    if (is_pragma_between(text.substr(start - near, near), text.substr(end))) return true;
  }
  return false;
}

bool has_splice_in_name(std::string_view text) {
  for (size_t at = 0; (at = text.find('\\', at + 1)) != std::string_view::npos;) {
    const size_t end = text.find_first_not_of("\\\r\n", at);
    if (end != std::string_view::npos && text[end - 1] == '\n' && is_name_letter(text[at - 1]) &&
        is_name_letter(text[end])) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool may_have_dependency_pragma(std::string_view text) {
  if (!has_splice_in_name(text)) return has_pragma_as_spelled(text);
  return has_pragma_as_spelled(replace_all(replace_all(text, "\\\r\n", ""), "\\\n", ""));
}

}  // namespace cubake
