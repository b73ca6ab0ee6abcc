#include "shortcut/precompiled_header/text_check.h"

#include "shortcut/dropping/tokens.h"
#include "shortcut/precompiled_header/known_attributes.h"
#include "shortcut/precompiled_header/known_pragmas.h"
#include "support/error.h"
#include "support/text.h"

namespace cubake {
namespace {

using dropping::Index;
using dropping::Tokens;

Refusal refusal_at(const Tokens& tokens, Index at, std::string what) {
  return {tokens.offset(at), std::move(what)};
}

std::optional<Refusal> earlier(std::optional<Refusal> one, std::optional<Refusal> other) {
  return one && (!other || one->offset <= other->offset) ? one : other;
}

std::optional<Refusal> check_directives(const Tokens& tokens, bool is_c, bool is_precompiled) {
  constexpr size_t kLongestQuote = 60;
  KnownPragmas pragmas(is_c, is_precompiled);
  const dropping::Directive* first_in_force = nullptr;
  const auto refusal = [](const dropping::Directive& directive, const char* more) {
    return Refusal{directive.offset, printable(directive.line.substr(0, kLongestQuote)) + more};
  };
  for (const dropping::Directive& directive : tokens.directives()) {
    if (!pragmas.read(directive.line)) return refusal(directive, "");
    if (!pragmas.is_any_in_force()) {
      first_in_force = nullptr;
    } else if (first_in_force == nullptr) {
      first_in_force = &directive;
    }
  }
  if (!is_precompiled || first_in_force == nullptr) return std::nullopt;
  return refusal(*first_in_force, " still in force");
}

// `open` is the inner bracket of `[[a, b::c(1)]]` or of `__attribute__((a, c(1)))`.
std::optional<Refusal> check_attributes(const Tokens& tokens, Index open) {
  for (Index at = open + 1; at + 1 < tokens.after(open); at = tokens.after(at)) {
    if (tokens[at] == ',' || tokens[at] == '(') continue;
    if (tokens[at + 1] == dropping::kScope) at += 2;
    if (!is_known_attribute(tokens.spelling(at))) {
      return refusal_at(tokens, at, "the attribute " + printable(tokens.spelling(at)));
    }
  }
  return std::nullopt;
}

// It may be the name that a declaration of a function or a variable introduces.
bool may_be_declarator(const Tokens& tokens, Index at) {
  if (!dropping::is_name(tokens[at])) return false;
  const dropping::Word next = tokens[at + 1];
  if (next == ')') return tokens[at - 1] == '(' && tokens[at + 2] == '(';
  return next == '(' || next == '[' || next == '=' || next == '{' || next == dropping::kAsm;
}

bool may_name_variable(const Tokens& tokens, Index at) {
  if (!dropping::is_name(tokens[at])) return false;
  // cudafe++ puts a function's attributes between its type and its name.
  Index after = at + 1;
  while (tokens[after] == dropping::kAttribute && tokens[after + 1] == '(')
    after = tokens.after(after + 1);
  const dropping::Word next = tokens[after];
  if (after != at + 1) return !dropping::is_name(next) && next != '*';
  return next == ';' || next == ',' || next == '=' || next == '[' || next == '{' ||
         (next == ')' && tokens[at - 1] == '*' && tokens[at - 2] == '(') ||
         next == dropping::kAttribute;
}

bool begins_declaration(const Tokens& tokens, Index at) {
  while (tokens[at - 1] == dropping::kQualifier) --at;  // Such as `__extension__`.
  return at == 0 || tokens[at - 1] == ';' || tokens[at - 1] == '{' || tokens[at - 1] == '}';
}

// From gcc 13 on, <iostream> asks in this way for the library's initialiser.
bool only_names_a_symbol(const Tokens& tokens, Index keyword) {
  if (tokens.after(keyword + 1) != keyword + 4) return false;
  const size_t begin = tokens.offset(keyword + 2);
  const std::string_view code = tokens.text().substr(begin, tokens.offset(keyword + 3) - begin);
  return code.starts_with("\".globl ") && !contains_any(code, {";", "\\"});
}

/// Walks the code of a start.
class CodeCheck {
 public:
  explicit CodeCheck(const Tokens& tokens) : tokens_(tokens) {}

  std::optional<Refusal> run() {
    for (Index at = 0; at < tokens_.size(); ++at) {
      if (auto refusal = check_anywhere(at)) return refusal;
      if (at < inner_end_) continue;
      if (auto refusal = check_in_namespace(at)) return refusal;
    }
    return std::nullopt;
  }

  std::set<std::string, std::less<>> declared;
  std::set<std::string, std::less<>> variables;

 private:
  std::optional<Refusal> check_anywhere(Index at) const {
    const dropping::Word word = tokens_[at];
    if (word == dropping::kCoroutine) return refusal_at(tokens_, at, "a coroutine");
    if (word == '[' && tokens_[at + 1] == '[') return check_attributes(tokens_, at + 1);
    if (word != dropping::kAttribute || tokens_.spelling(at) == "alignas") return std::nullopt;
    if (tokens_[at + 1] == '(' && tokens_[at + 2] == '(') return check_attributes(tokens_, at + 2);
    return refusal_at(tokens_, at, std::string(tokens_.spelling(at)));
  }

  std::optional<Refusal> check_in_namespace(Index at) {
    const dropping::Word word = tokens_[at];
    if (word == '{') {
      const bool is_linkage =
          tokens_[at - 2] == dropping::kExtern && tokens_[at - 1] == dropping::kLiteral;
      if (!opens_namespace_ && !is_linkage) inner_end_ = tokens_.after(at);
    }
    if (word == '(') parameters_end_ = std::max(parameters_end_, tokens_.after(at));
    if (word == '{' || word == ';' || word == dropping::kNamespace) {
      opens_namespace_ = word == dropping::kNamespace;
    }
    if (may_be_declarator(tokens_, at)) declared.emplace(tokens_.spelling(at));
    note_variable(at);
    if (word == dropping::kAsm && begins_declaration(tokens_, at) &&
        !only_names_a_symbol(tokens_, at)) {
      return refusal_at(tokens_, at, "asm outside a function");
    }
    if (word == dropping::kQualifier && at >= parameters_end_ &&
        tokens_.spelling(at) == "register") {
      return refusal_at(tokens_, at, "a global register variable");
    }
    return std::nullopt;
  }

  // It may have internal linkage. `int n(k);` cannot be told from a function, so those count too if
  // they are static.
  void note_variable(Index at) {
    if (tokens_[at] == ';' || tokens_[at - 1] == '}') is_static_ = is_extern_ = is_type_ = false;
    is_type_ |= tokens_[at] == dropping::kTypedef || tokens_[at] == dropping::kUsing;
    if (is_type_ || tokens_[at - 1] == dropping::kClassKey) return;
    is_static_ |= tokens_[at] == dropping::kStatic;
    is_extern_ |= tokens_[at] == dropping::kExtern && tokens_[at + 2] != '{';
    if (is_extern_ || (at < parameters_end_ && tokens_[at - 2] != '(')) return;
    const bool has_parentheses =
        tokens_[at + 1] == '(' && (is_static_ || tokens_[at + 2] == dropping::kLiteral);
    if (may_name_variable(tokens_, at) || (dropping::is_name(tokens_[at]) && has_parentheses)) {
      variables.emplace(tokens_.spelling(at));
    }
  }

  const Tokens& tokens_;
  bool is_static_ = false;  ///< These three are about the present declaration.
  bool is_extern_ = false;
  bool is_type_ = false;
  Index inner_end_ = 0;  ///< Of the class, function or initialiser that the walk is in.
  Index parameters_end_ = 0;
  bool opens_namespace_ = false;
};

// gcc settles the symbol of every definition before it writes a precompiled header, and then
// ignores an `asm` label for it.
std::optional<Refusal> check_labels(const Tokens& tokens,
                                    const std::set<std::string, std::less<>>& declared) {
  for (Index label = 0; label < tokens.size(); ++label) {
    if (tokens[label] != dropping::kAsm || tokens[label + 1] != '(') continue;
    for (Index at = label; !begins_declaration(tokens, at);) {
      if (may_be_declarator(tokens, --at) && declared.contains(tokens.spelling(at))) {
        return refusal_at(tokens, at, "an asm label for " + printable(tokens.spelling(at)));
      }
    }
  }
  return std::nullopt;
}

// For the same reason, a static variable keeps its mangled name, which `extern` would take away.
std::optional<Refusal> check_redeclarations(const Tokens& tokens,
                                            const std::set<std::string, std::less<>>& variables) {
  for (Index keyword = 0; keyword < tokens.size(); ++keyword) {
    if (tokens[keyword] != dropping::kExtern || tokens[keyword + 1] == dropping::kTemplate)
      continue;
    for (Index at = keyword; at < tokens.size() && tokens[at] != ';' && tokens[at] != '{';) {
      if (may_name_variable(tokens, at) && variables.contains(tokens.spelling(at))) {
        return refusal_at(tokens, at, "an extern declaration of " + printable(tokens.spelling(at)));
      }
      // Parameters are skipped, but not the name in `(*name)`.
      at = tokens[at] == '(' && tokens[at + 1] == '*' ? at + 1 : tokens.after(at);
    }
  }
  return std::nullopt;
}

Refusal unreadable(std::string_view text, const Error& error) {
  return {text.size() - 1, std::string("text that cannot be checked (") + error.what() + ")"};
}

}  // namespace

TextCheck::TextCheck(std::string_view start, bool is_c) : is_c_(is_c) {
  try {
    const Tokens tokens(start);
    CodeCheck code(tokens);
    refusal_ = earlier(code.run(), check_directives(tokens, is_c, true));
    declared_ = std::move(code.declared);
    variables_ = std::move(code.variables);
  } catch (const Error& error) {
    refusal_ = unreadable(start, error);
  }
}

std::optional<Refusal> TextCheck::refusal_of_rest(std::string_view rest) const try {
  const Tokens tokens(rest);
  return earlier(earlier(check_labels(tokens, declared_), check_redeclarations(tokens, variables_)),
                 check_directives(tokens, is_c_, false));
} catch (const Error& error) {
  return unreadable(rest, error);
}

}  // namespace cubake
