#pragma once
// Every namespace-scope declaration and class member of a file, filed under its scope and name.

#include <cstdint>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "shortcut/dropping/declaration.h"
#include "shortcut/dropping/sources.h"

namespace cubake::dropping {

using Indices = std::vector<Index>;

/// A namespace or a class. Inline and unnamed namespaces count as their parents.
struct Scope {
  Index parent = kNone;
  Index entity = kNone;  ///< The class; kNone for a namespace.
  Indices members;       ///< The entities in a class.
  /// Using-directives: the token where each stands, and the namespace that it nominates.
  std::vector<std::pair<Index, Index>> directives;
};

/// All that one name means in one scope.
struct Group {
  Indices entities;
  Indices namespaces;
};

struct Entity : Declaration {
  Source source = Source::kOwn;
  bool must_keep = false;
  bool in_template = false;  ///< It, or a class around it, has template parameters.
  Word word = kEnd;          ///< Its name; kOperator for every special function.
  Word suffix = kEnd;        ///< Of a literal operator, which has no `word`.
  Index scope = 0;           ///< Where it stands.
  Index inner = kNone;       ///< The scope that a class definition opens.
  Indices homes;             ///< The scopes that its qualifier may mean.
};

class Outline {
 public:
  static constexpr Index kGlobal = 0;

  Outline(const Tokens& tokens, const Sources& sources);

  const Tokens& tokens() const { return tokens_; }
  const DeclarationReader& reader() const { return reader_; }
  /// In the order of the text, so a class comes before its members.
  const std::vector<Entity>& entities() const { return entities_; }
  const std::vector<Scope>& scopes() const { return scopes_; }
  const std::vector<Group>& groups() const { return groups_; }

  bool is_class(Index scope) const { return scopes_[scope].entity != kNone; }
  /// The group, or kNone.
  Index find(Index scope, Word name) const;
  /// Adds `scope` to `list`, with all that the using-directives before `token` let it see.
  void add_visible(Index scope, Index token, Indices& list) const;
  /// Every scope in which a plain name inside the entity may be found, inherited ones aside.
  Indices enclosing_scopes(const Entity& entity) const;
  /// The namespaces that `name` means in any of `scopes`, with all that they see.
  Indices namespaces_named(const Indices& scopes, Word name, Index token) const;
  /// The namespaces that the qualified name in `path` may mean.
  Indices namespaces_at(Range path, const Indices& enclosing_scopes) const;

 private:
  void read_scope(Range range, Index scope, size_t depth);
  Index read_namespace(Index at, Index scope, size_t depth);
  Index read_entity(Range rest, Index scope, size_t depth);
  void add_enclosing(Index scope, Index token, Indices& list) const;
  Indices enclosing(Index scope, Index token) const;
  Indices resolve_qualifier(const Entity& entity) const;
  void file(Index id);
  Group& group(Index scope, Word name);

  const Tokens& tokens_;
  const Sources& sources_;
  DeclarationReader reader_;
  std::vector<Entity> entities_;
  std::vector<Scope> scopes_;
  std::vector<Group> groups_;
  std::unordered_map<std::uint64_t, Index> group_ids_;
};

/// Appends `item` unless it is there.
void add_once(Indices& list, Index item);

}  // namespace cubake::dropping
