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

bool is_pragma_between(std::string_view before, std::string_view after) {
  if (after.empty() || is_name_letter(after.front())) return false;
  std::string_view token = take_last_token(before);
  // A macro may add the `GCC` by itself.
  if (is_one_of(token, {"(", ","}) && starts_with_file_name(after)) return true;
  if (token == ",") token = take_last_token(before);
  return is_one_of(token, {"GCC", "clang"}) && may_come_before_pragma(before);
}

}  // namespace

bool may_have_dependency_pragma(std::string_view text) {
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

}  // namespace cubake
