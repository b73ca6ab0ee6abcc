#include "shortcut/dropping/tokens.h"

#include <array>
#include <string>
#include <utility>

#include "support/error.h"
#include "support/text.h"

namespace cubake::dropping {
namespace {

constexpr std::pair<Keyword, std::string_view> kKeywords[] = {
    {kAccess, "public protected private"},
    {kAsm, "asm __asm __asm__"},
    {kAttribute, "__attribute__ __attribute __declspec alignas"},
    {kAuto, "auto"},
    {kBuiltinType,
     "bool char char8_t char16_t char32_t wchar_t short int long signed unsigned float double "
     "__int128 __signed__ __signed __complex__ _Complex"},
    {kCast, "static_cast const_cast dynamic_cast reinterpret_cast"},
    {kClassKey, "class struct union"},
    {kConcept, "concept"},
    {kConstexpr, "constexpr consteval"},
    {kCoroutine, "co_await co_return co_yield"},
    {kDecltype, "decltype __decltype __typeof__ __typeof typeof __underlying_type"},
    {kEnum, "enum"},
    {kExplicit, "explicit"},
    {kExtern, "extern"},
    {kFriend, "friend"},
    {kInline, "inline __inline __inline__"},
    {kNamespace, "namespace"},
    {kNoexcept, "noexcept throw"},
    {kOperator, "operator"},
    {kOtherKeyword,
     "alignof and break case catch continue default delete do else false for goto if new not "
     "nullptr or return sizeof switch this true typeid while xor bitand bitor compl and_eq or_eq "
     "xor_eq not_eq __real__ __imag__ __real __imag __alignof__ __alignof"},
    {kQualifier,
     "const volatile mutable register thread_local constinit __thread __restrict __restrict__ "
     "__const __const__ __volatile __volatile__ __extension__"},
    {kRequires, "requires"},
    {kStatic, "static"},
    {kStaticAssert, "static_assert _Static_assert"},
    {kTemplate, "template"},
    {kTry, "try"},
    {kTypedef, "typedef"},
    {kTypename, "typename"},
    {kUsing, "using"},
    {kVirtual, "virtual"},
    {kVoid, "void"},
};

constexpr auto kInWord = [] {
  std::array<bool, 256> table{};
  for (size_t c = 0; c < table.size(); ++c) {
    table[c] = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
               c == '_' || c == '$' || c == '\\' || c >= 0x80;
  }
  return table;
}();

bool in_word(char c) { return kInWord[static_cast<unsigned char>(c)]; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

size_t past(std::string_view text, size_t from, std::string_view closer) {
  const size_t found = text.find(closer, from);
  if (found == std::string_view::npos) throw Error("a literal or a comment is left open");
  return found + closer.size();
}

size_t past_quoted(std::string_view text, size_t quote) {
  for (size_t at = quote + 1; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == text[quote]) return at + 1;
    if (text[at] == '\\') ++at;
  }
  throw Error("a literal is left open");
}

size_t past_raw_string(std::string_view text, size_t quote) {
  const size_t content = past(text, quote, "(");
  return past(text, content, ")" + std::string(text.substr(quote + 1, content - quote - 2)) + '"');
}

size_t past_number(std::string_view text, size_t at) {
  while (at < text.size() && (in_word(text[at]) || text[at] == '.' || text[at] == '\'')) ++at;
  return at;
}

}  // namespace

Vocabulary::Vocabulary() : slots_(1024), spellings_(kFirstName) {
  for (const auto& [word, spellings] : kKeywords) {
    for (const auto spelling : split_fields(spellings))
      slots_[slot_of(spelling)] = {spelling, word};
  }
}

size_t Vocabulary::slot_of(std::string_view spelling) const {
  const size_t mask = slots_.size() - 1;
  size_t at = std::hash<std::string_view>()(spelling) & mask;
  while (slots_[at].word != kEnd && slots_[at].spelling != spelling) at = (at + 1) & mask;
  return at;
}

Word Vocabulary::add(std::string_view spelling) {
  Slot& slot = slots_[slot_of(spelling)];
  if (slot.word != kEnd) return slot.word;
  const auto word = static_cast<Word>(spellings_.size());
  slot = {spelling, word};
  spellings_.push_back(spelling);
  if (spellings_.size() * 2 > slots_.size()) grow();
  return word;
}

void Vocabulary::grow() {
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 4))) {
    if (slot.word != kEnd) slots_[slot_of(slot.spelling)] = slot;
  }
}

Tokens::Tokens(std::string_view text) : text_(text) {
  if (text.size() > kLargestText) throw Error("the preprocessed text is larger than 1 GiB");
  tokens_.reserve(text.size() / 4);
  std::vector<Index> open;
  size_t at = 0;
  while (at < text.size()) {
    const char c = text[at];
    if (static_cast<unsigned char>(c) <= ' ') {
      ++at;
    } else if (in_word(c)) {
      at = read_word(at);
    } else if (c == '#') {
      const std::string_view line = text.substr(at, text.find('\n', at) - at);
      directives_.push_back({line, static_cast<Index>(at), size()});
      at += line.size();
    } else if (c == '"' || c == '\'') {
      add(kLiteral, at);
      at = past_quoted(text, at);
    } else {
      at = read_punctuation(at, open);
    }
  }
  if (!open.empty()) throw Error("a bracket is left open");
}

std::string_view Tokens::spelling(Index at) const {
  const std::string_view rest = text_.substr(offset(at));
  return rest.substr(0, std::ranges::find_if_not(rest, in_word) - rest.begin());
}

std::string_view Tokens::number(Index at) const {
  const size_t begin = offset(at);
  return is_digit(text_[begin]) ? text_.substr(begin, past_number(text_, begin) - begin) : "";
}

size_t Tokens::read_word(size_t at) {
  if (is_digit(text_[at])) {
    add(kLiteral, at);
    return past_number(text_, at);
  }
  size_t end = at + 1;
  while (end < text_.size() && in_word(text_[end])) ++end;
  const std::string_view spelling = text_.substr(at, end - at);
  if (end < text_.size() && text_[end] == '"' &&
      is_one_of(spelling, {"R", "LR", "uR", "UR", "u8R"})) {
    add(kLiteral, at);
    return past_raw_string(text_, end);
  }
  add(vocabulary_.add(spelling), at);
  return end;
}

size_t Tokens::read_punctuation(size_t at, std::vector<Index>& open) {
  const std::string_view rest = text_.substr(at);
  const auto take = [&](Word word, size_t length) {
    add(word, at);
    return at + length;
  };
  const char c = rest[0];
  const char next = rest.size() > 1 ? rest[1] : ' ';
  switch (c) {
    case '(':
    case '[':
    case '{':
      if (open.size() == kDeepestNesting) throw Error("brackets nest more than 256 deep");
      open.push_back(size());
      break;
    case ')':
    case ']':
    case '}':
      if (open.empty() || tokens_[open.back()].word != Word(c == ')' ? '(' : c - 2)) {
        throw Error("brackets do not match");
      }
      tokens_[open.back()].after = size() + 1;
      open.pop_back();
      break;
    case '/':
      if (next == '/') return std::min(text_.find('\n', at), text_.size());
      if (next == '*') return past(text_, at + 2, "*/");
      break;
    case ':':
      if (next == ':') return take(kScope, 2);
      if (next == '>') throw Error("the text has digraphs");
      break;
    case '.':
      if (rest.starts_with("...")) return take(kEllipsis, 3);
      break;
    case '-':
      if (next == '-') return take(kOtherPunctuation, 2);
      if (next == '>') return take(kArrow, 2);
      break;
    case '<':
      if (rest.starts_with("<=>")) return take(kOtherPunctuation, 3);
      if (next == '<' || next == '=') return take(kOtherPunctuation, 2);
      if (next == '%') throw Error("the text has digraphs");
      break;
    case '>':  // `>>` stays two tokens, as it may close two argument lists.
    case '=':
    case '!':
      if (next == '=') return take(kOtherPunctuation, 2);
      break;
    default:
      break;
  }
  return take(static_cast<Word>(c), 1);
}

}  // namespace cubake::dropping
