#pragma once
// Preprocessed C++ as an array of small tokens, with every bracket matched.

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

namespace cubake::dropping {

using Index = std::uint32_t;
constexpr Index kNone = std::numeric_limits<Index>::max();

constexpr size_t kLargestText = size_t{1} << 30;
constexpr size_t kDeepestNesting = 256;

/// What a token says. One punctuation character stands for itself, keywords that play the same part
/// share a value, and each other identifier has its own from kFirstName up.
using Word = std::uint32_t;
// clang-format off
enum Keyword : std::uint8_t {
  kEnd = 0,
  kLiteral = 128, kScope, kArrow, kEllipsis, kOtherPunctuation,
  kAsm, kAttribute, kAccess, kAuto, kBuiltinType, kCast, kClassKey, kConcept, kConstexpr,
  kCoroutine, kDecltype, kEnum, kExplicit, kExtern, kFriend, kInline, kNamespace, kNoexcept,
  kOperator, kOtherKeyword, kQualifier, kRequires, kStatic, kStaticAssert, kTemplate, kTry,
  kTypedef, kTypename, kUsing, kVirtual, kVoid,
  kFirstName,
};
// clang-format on

inline bool is_name(Word word) { return word >= kFirstName; }

struct Range {
  Index begin = 0;
  Index end = 0;

  bool empty() const { return begin >= end; }
};

/// Gives each spelling one Word.
class Vocabulary {
 public:
  Vocabulary();

  /// `spelling` must outlive the vocabulary.
  Word add(std::string_view spelling);
  /// kEnd if the text never says it.
  Word find(std::string_view spelling) const { return slots_[slot_of(spelling)].word; }
  std::string_view spelling(Word name) const { return spellings_[name]; }
  size_t size() const { return spellings_.size(); }

 private:
  struct Slot {
    std::string_view spelling;
    Word word = kEnd;
  };
  size_t slot_of(std::string_view spelling) const;
  void grow();

  std::vector<Slot> slots_;
  std::vector<std::string_view> spellings_;
};

/// A line that starts with `#`: a line marker or a pragma.
struct Directive {
  std::string_view line;  ///< Without its newline.
  Index offset = 0;
  Index next_token = 0;
};

class Tokens {
 public:
  /// Throws Error if a bracket, literal or comment is left open, or a limit above is passed.
  explicit Tokens(std::string_view text);

  Index size() const { return static_cast<Index>(tokens_.size()); }
  /// kEnd outside the text, on either side.
  Word operator[](Index at) const { return at < tokens_.size() ? tokens_[at].word : Word{kEnd}; }
  Index offset(Index at) const { return tokens_[at].offset; }
  /// The token after this one, or after its partner if it opens a bracket.
  Index after(Index at) const { return at < tokens_.size() ? tokens_[at].after : size(); }

  /// Of a name or a keyword; empty for punctuation.
  std::string_view spelling(Index at) const;
  /// The token's spelling if it is a number, else empty.
  std::string_view number(Index at) const;

  std::string_view text() const { return text_; }
  const Vocabulary& vocabulary() const { return vocabulary_; }
  const std::vector<Directive>& directives() const { return directives_; }

 private:
  struct Token {
    Word word;
    Index offset;
    Index after;
  };
  size_t read_word(size_t at);
  size_t read_punctuation(size_t at, std::vector<Index>& open);
  void add(Word word, size_t offset) {
    tokens_.push_back({word, static_cast<Index>(offset), size() + 1});
  }

  std::string_view text_;
  std::vector<Token> tokens_;
  std::vector<Directive> directives_;
  Vocabulary vocabulary_;
};

}  // namespace cubake::dropping
