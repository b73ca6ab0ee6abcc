#pragma once
// The shape of one declaration, read from its tokens alone: where it ends, what it declares, and
// which part is its body. No types are known, so what is ambiguous is called opaque.

#include <cstdint>
#include <vector>

#include "shortcut/dropping/tokens.h"

namespace cubake::dropping {

enum class Kind : std::uint8_t {
  kOpaque,  ///< Not understood. It may cover several declarations.
  kClass,   ///< A definition or a forward declaration, with no declarator.
  kEnumeration,
  kAlias,  ///< `using X = ...`, a typedef or a concept.
  kUsingDeclaration,
  kFunction,
  kDeductionGuide,
  kVariable,
  kAssertion,
  kFriendClass,
};

struct Declaration {
  Kind kind = Kind::kOpaque;
  Range tokens;
  Range header;                    ///< Its template parameter lists.
  Range qualifier;                 ///< `a::B<T>::` before the name.
  Index name = kNone;              ///< The token of the declared name, or of `operator`.
  Range arguments;                 ///< Inside the angle brackets after the name.
  Range parameters;                ///< Inside a function's parentheses.
  Range type;                      ///< What an alias, a using-declaration or a friend refers to.
  Range body;                      ///< Of a function or a class, with its braces.
  std::vector<Index> other_names;  ///< Enumerators, and a typedef's further names.

  bool is_template : 1 = false;        ///< It has template parameters of its own.
  bool is_specialization : 1 = false;  ///< Explicit or partial.
  bool is_instantiation : 1 = false;   ///< `template class X<int>;`, also with `extern`.
  bool is_extern : 1 = false;
  bool is_static : 1 = false;
  bool is_inline : 1 = false;
  bool is_constexpr : 1 = false;
  bool is_friend : 1 = false;
  bool is_explicit : 1 = false;  ///< Unconditionally.
  bool is_virtual : 1 = false;
  bool is_special : 1 = false;  ///< A constructor, destructor, conversion or operator.
  bool is_defaulted : 1 = false;
  bool is_kernel : 1 = false;
  bool on_device : 1 = false;
  bool is_emitted : 1 = false;  ///< An attribute puts it in the object, used or not.
  bool deduces_type : 1 = false;
  bool has_bases : 1 = false;
  bool has_initializer : 1 = false;
};

/// A function's name or an operator's symbol, as it is spelled.
std::string_view function_name(const Declaration& function, const Tokens& tokens);

class DeclarationReader {
 public:
  struct Name {
    Range qualifier;
    Index last = kNone;
    Range arguments;
    Index end = kNone;  ///< kNone if it could not be read.
  };

  explicit DeclarationReader(const Tokens& tokens);

  /// Reads the first declaration of `rest`. Call it in the order of the text, as it learns which
  /// names are templates and types. `class_name` is kEnd outside a named class.
  Declaration read(Range rest, bool in_class, Word class_name);

  /// The token after the `>` that closes the `<` at `open`, or kNone.
  Index after_angles(Index open) const;
  /// Like Tokens::after, but it also steps over template arguments; kNone if they are left open.
  Index step(Index at) const;
  Index after_attributes(Index at) const;
  Name read_name(Index at) const;
  /// Splits at the commas outside all brackets.
  std::vector<Range> split_list(Range list) const;

 private:
  enum Known : std::uint8_t { kAsTemplate = 1, kAsType = 2, kAsValue = 4 };

  bool opens_angles(Index at) const;
  Index semicolon_from(Index at) const;
  Index after_constraint(Index at) const;
  bool are_parameters(Range list) const;
  void note_attributes(Range attributes, Declaration& result) const;
  void learn(const Declaration& declaration);

  // Each returns the token after the declaration, or kNone if it is not understood.
  Index read_any(Index at, Declaration& result);
  Index read_using(Index at, Declaration& result) const;
  Index read_specifiers(Index at, Declaration& result);
  Index read_class(Index key, const Name& name, Declaration& result);
  Index read_typedef(Index at, Declaration& result) const;
  Index read_function(Index open, bool has_type, Declaration& result) const;
  Index read_variable(Index at, Declaration& result) const;

  const Tokens& tokens_;
  std::vector<std::uint8_t> known_;
  Word final_;
  Word override_;
  Index limit_ = 0;
  bool in_class_ = false;
  Word class_name_ = kEnd;
};

}  // namespace cubake::dropping
