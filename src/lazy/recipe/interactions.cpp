#include "lazy/recipe/interactions.h"

#include <cctype>
#include <set>

#include "shortcut/dropping/tokens.h"
#include "support/text.h"

namespace cubake::lazy {
namespace {

using dropping::Index;
using dropping::Tokens;

bool ends_head(dropping::Word word) {
  return word == ';' || word == '{' || word == '}' || word == dropping::kEnd;
}

/// A declaration up to its body or its end.
struct Head {
  Index begin = 0;
  Index end = 0;
};

Head head_around(const Tokens& tokens, Index at) {
  Head head{at, at};
  while (!ends_head(tokens[head.begin - 1])) --head.begin;
  while (!ends_head(tokens[head.end])) ++head.end;
  return head;
}

bool has_word(const Tokens& tokens, Head head, std::string_view spelling) {
  for (Index at = head.begin; at < head.end; ++at) {
    if (tokens.spelling(at) == spelling) return true;
  }
  return false;
}

// kEnd for an operator or a variable.
dropping::Word function_name(const Tokens& tokens, Head head) {
  for (Index at = head.begin; at < head.end; at = tokens.after(at)) {
    if (tokens[at] == dropping::kOperator) break;
    if (dropping::is_name(tokens[at]) && tokens[at + 1] == '(') return tokens[at];
  }
  return dropping::kEnd;
}

bool has_usual_alignment(const Tokens& tokens, Head head) {
  for (Index at = head.begin; at < head.end; ++at) {
    const std::string_view word = tokens.spelling(at);
    if (word == "alignas") return false;
    if (!dropping::is_name(tokens[at]) || tokens[at + 1] == '[') continue;
    const bool is_number = word.ends_with("_t") && starts_with_any(word, {"int", "uint"}) &&
                           std::isdigit(static_cast<unsigned char>(word.end()[-3])) != 0;
    if (!is_number &&
        !is_one_of(word, {"shared", "half", "__half", "__nv_bfloat16", "float2", "float4", "int4"}))
      return false;
  }
  return true;
}

class Finder {
 public:
  explicit Finder(std::string_view text) : tokens_(text) {}

  Interactions run() {
    Index inner_end = 0;  // Of the class, function or initialiser that the walk is in.
    for (Index at = 0; at < tokens_.size(); ++at) {
      const dropping::Word word = tokens_[at];
      if (word == '{' && at >= inner_end && !opens_namespace(at)) inner_end = tokens_.after(at);
      if (word == dropping::kFriend) note_friend(head_around(tokens_, at));
      if (!dropping::is_name(word)) continue;
      if (not_inlined_.contains(word))
        found_.with_optimiser = "its file has a device function that is not inlined";
      if (word == shared_ && tokens_[at - 3] == dropping::kAttribute)
        note_shared(head_around(tokens_, at), at >= inner_end);
      if (word == noinline_ || word == reserved_noinline_) at = note_noinline(at);
    }
    return found_;
  }

 private:
  bool opens_namespace(Index brace) const {
    const Head head = head_around(tokens_, brace);
    return has_word(tokens_, head, "namespace") ||
           (tokens_[brace - 2] == dropping::kExtern && tokens_[brace - 1] == dropping::kLiteral);
  }

  // A template can define a friend function that another class has only declared. Whether the
  // function exists then depends on what has been instantiated.
  void note_friend(Head head) {
    const dropping::Word name = function_name(tokens_, head);
    if (name == dropping::kEnd ||
        !(has_word(tokens_, head, "constexpr") || has_word(tokens_, head, "auto")))
      return;
    if (has_word(tokens_, head, "delete")) return;
    (tokens_[head.end] == '{' ? defined_friends_ : declared_friends_).insert(name);
    found_.has_injected_friend |=
        defined_friends_.contains(name) && declared_friends_.contains(name);
  }

  void note_shared(Head head, bool is_in_namespace) {
    if (has_word(tokens_, head, "extern")) {
      found_.has_aligned_dynamic_shared |= !has_usual_alignment(tokens_, head);
    } else if (is_in_namespace) {
      found_.with_optimiser = "its file has shared memory outside of functions";
    }
  }

  // With one caller, the optimiser folds constant arguments into the function. Returns the end of
  // the head, so that only a use of the name counts.
  Index note_noinline(Index at) {
    const Head head = head_around(tokens_, at);
    if (!has_word(tokens_, head, "device")) return at;
    const dropping::Word name = function_name(tokens_, head);
    if (name == dropping::kEnd)
      found_.with_optimiser = "its file has a device function that is not inlined";
    not_inlined_.insert(name);
    return head.end - 1;
  }

  const Tokens tokens_;
  const dropping::Word shared_ = tokens_.vocabulary().find("shared");
  const dropping::Word noinline_ = tokens_.vocabulary().find("noinline");
  const dropping::Word reserved_noinline_ = tokens_.vocabulary().find("__noinline__");
  std::set<dropping::Word> declared_friends_;
  std::set<dropping::Word> defined_friends_;
  std::set<dropping::Word> not_inlined_;
  Interactions found_;
};

}  // namespace

Interactions find_interactions(std::string_view text) { return Finder(text).run(); }

}  // namespace cubake::lazy
