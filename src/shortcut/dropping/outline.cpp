#include "shortcut/dropping/outline.h"

#include <algorithm>

#include "support/error.h"

namespace cubake::dropping {
namespace {

std::uint64_t key_of(Index scope, Word name) { return (std::uint64_t{scope} << 32U) | name; }

}  // namespace

void add_once(Indices& list, Index item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(item);
}

Outline::Outline(const Tokens& tokens, const Sources& sources)
    : tokens_(tokens), sources_(sources), reader_(tokens), scopes_(1) {
  entities_.reserve(tokens.size() / 16);
  group_ids_.reserve(tokens.size() / 16);
  read_scope({0, tokens.size()}, kGlobal, 0);
}

Index Outline::find(Index scope, Word name) const {
  const auto found = group_ids_.find(key_of(scope, name));
  return found == group_ids_.end() ? kNone : found->second;
}

Group& Outline::group(Index scope, Word name) {
  const auto [place, is_new] = group_ids_.try_emplace(key_of(scope, name), groups_.size());
  if (is_new) groups_.emplace_back();
  return groups_[place->second];
}

void Outline::add_visible(Index scope, Index token, Indices& list) const {
  size_t next = list.size();
  add_once(list, scope);
  for (; next < list.size(); ++next) {
    for (const auto& [place, nominated] : scopes_[list[next]].directives) {
      if (place < token) add_once(list, nominated);
    }
  }
}

void Outline::add_enclosing(Index scope, Index token, Indices& list) const {
  for (; scope != kNone; scope = scopes_[scope].parent) add_visible(scope, token, list);
}

Indices Outline::enclosing(Index scope, Index token) const {
  Indices list;
  add_enclosing(scope, token, list);
  return list;
}

Indices Outline::enclosing_scopes(const Entity& entity) const {
  Indices list = enclosing(entity.inner == kNone ? entity.scope : entity.inner, entity.tokens.end);
  for (const Index home : entity.homes) add_enclosing(home, entity.tokens.end, list);
  // A class that is defined outside its own scope, as in `struct A::B {}`, sees that scope too.
  for (size_t next = 0; next < list.size(); ++next) {
    if (!is_class(list[next])) continue;
    for (const Index home : entities_[scopes_[list[next]].entity].homes) {
      add_enclosing(home, entity.tokens.end, list);
    }
  }
  return list;
}

Indices Outline::namespaces_named(const Indices& scopes, Word name, Index token) const {
  Indices found;
  for (const Index scope : scopes) {
    const Index id = find(scope, name);
    if (id == kNone) continue;
    for (const Index named : groups_[id].namespaces) add_visible(named, token, found);
  }
  return found;
}

Indices Outline::namespaces_at(Range path, const Indices& enclosing_scopes) const {
  Indices found = enclosing_scopes;
  for (Index at = path.begin; at < path.end; ++at) {
    if (is_name(tokens_[at])) found = namespaces_named(found, tokens_[at], at);
  }
  return found;
}

void Outline::read_scope(Range range, Index scope, size_t depth) {
  if (depth > kDeepestNesting) throw Error("scopes nest more than 256 deep");
  Index at = range.begin;
  while (at < range.end) {
    const Word word = tokens_[at];
    if (word == ';') {
      ++at;
    } else if (word == kAccess && tokens_[at + 1] == ':') {
      at += 2;
    } else if (word == kExtern && tokens_[at + 1] == kLiteral && tokens_[at + 2] == '{') {
      read_scope({at + 3, tokens_.after(at + 2) - 1}, scope, depth + 1);
      at = tokens_.after(at + 2);
    } else if (word == kNamespace ||
               ((word == kInline || word == kUsing) && tokens_[at + 1] == kNamespace)) {
      at = read_namespace(at, scope, depth);
    } else {
      at = read_entity({at, range.end}, scope, depth);
    }
  }
}

/// A definition, an alias or a using-directive. All of them stay in the text.
Index Outline::read_namespace(Index at, Index scope, size_t depth) {
  const auto path_from = [&](Index begin) {
    Index end = begin;
    while (is_name(tokens_[end]) || tokens_[end] == kScope) ++end;
    if (tokens_[reader_.after_attributes(end)] != ';') throw Error("a namespace is not understood");
    return Range{begin, end};
  };
  if (tokens_[at] == kUsing) {
    const Range path = path_from(at + 2);
    for (const Index nominated : namespaces_at(path, enclosing(scope, at))) {
      auto& directives = scopes_[scope].directives;
      const auto repeats = [&](const auto& earlier) { return earlier.second == nominated; };
      if (std::none_of(directives.begin(), directives.end(), repeats)) {
        directives.emplace_back(at, nominated);
      }
    }
    return reader_.after_attributes(path.end);
  }
  if (tokens_[at + 2] == '=') {
    const Range path = path_from(at + 3);
    const Indices targets = namespaces_at(path, enclosing(scope, at));
    for (const Index target : targets) add_once(group(scope, tokens_[at + 1]).namespaces, target);
    return path.end;
  }
  bool is_inline = false;
  for (; tokens_[at] != '{'; at = reader_.after_attributes(at + 1)) {
    const Word word = tokens_[at];
    if (word == kInline) is_inline = true;
    if (word == kInline || word == kNamespace || word == kScope) continue;
    if (!is_name(word)) throw Error("a namespace is not understood");
    Indices& named = group(scope, word).namespaces;
    if (named.empty()) {
      named.push_back(is_inline ? scope : static_cast<Index>(scopes_.size()));
      if (!is_inline) scopes_.push_back({.parent = scope});
    }
    scope = named.front();
    is_inline = false;
    ++depth;
  }
  read_scope({at + 1, tokens_.after(at) - 1}, scope, depth + 1);
  return tokens_.after(at);
}

Index Outline::read_entity(Range rest, Index scope, size_t depth) {
  const Index parent = scopes_[scope].entity;
  const bool in_class = parent != kNone;
  Entity entity{reader_.read(rest, in_class, in_class ? entities_[parent].word : Word{kEnd})};
  entity.scope = scope;
  entity.source = sources_.at(rest.begin);
  entity.must_keep =
      sources_.must_keep(entity.tokens) || (in_class && entities_[parent].source == Source::kOwn);
  if (entity.source == Source::kPrelude) entity.must_keep = false;
  entity.in_template = entity.is_template || (in_class && entities_[parent].in_template);
  entity.word = entity.is_special ? Word{kOperator} : tokens_[entity.name];
  if (entity.is_special && !in_class && entity.qualifier.empty() &&
      tokens_[entity.name + 1] == kLiteral && is_name(tokens_[entity.name + 2])) {
    entity.word = kEnd;
    entity.suffix = tokens_[entity.name + 2];
  }
  if (!entity.qualifier.empty()) entity.homes = resolve_qualifier(entity);

  const auto id = static_cast<Index>(entities_.size());
  const Range body = entity.body;
  const Index end = entity.tokens.end;
  const auto inner = static_cast<Index>(scopes_.size());
  const bool opens_scope = entity.kind == Kind::kClass && !body.empty();
  if (opens_scope) {
    entity.inner = inner;
    scopes_.push_back({.parent = scope, .entity = id});
  }
  entities_.push_back(std::move(entity));
  if (in_class) scopes_[scope].members.push_back(id);
  file(id);
  if (opens_scope) read_scope({body.begin + 1, body.end - 1}, inner, depth + 1);
  return end;
}

/// Empty if any part of the qualifier may be something other than a namespace or a known class.
Indices Outline::resolve_qualifier(const Entity& entity) const {
  Indices found = enclosing(entity.scope, entity.tokens.begin);
  for (Index at = entity.qualifier.begin; at < entity.qualifier.end;) {
    const Word word = tokens_[at];
    if (is_name(word)) {
      Indices next = namespaces_named(found, word, at);
      for (const Index scope : found) {
        const Index id = find(scope, word);
        if (id == kNone) continue;
        for (const Index candidate : groups_[id].entities) {
          if (entities_[candidate].inner != kNone) add_once(next, entities_[candidate].inner);
        }
      }
      found = std::move(next);
    }
    at = word == '<' ? reader_.after_angles(at) : at + 1;
  }
  return found;
}

void Outline::file(Index id) {
  Entity& entity = entities_[id];
  if (entity.kind == Kind::kFriendClass) return;
  Index scope = entity.scope;
  while (entity.is_friend && is_class(scope)) scope = scopes_[scope].parent;
  for (const Index name : entity.other_names) group(scope, tokens_[name]).entities.push_back(id);
  if (entity.word == kEnd) return;
  if (entity.qualifier.empty()) {
    group(scope, entity.word).entities.push_back(id);
    return;
  }
  // It joins the earlier declaration that it defines or specializes.
  bool joined = false;
  for (const Index home : entity.homes) {
    const Index earlier = find(home, entity.word);
    if (earlier == kNone) continue;
    Indices& members = groups_[earlier].entities;
    joined = joined || std::any_of(members.begin(), members.end(), [&](Index other) {
               return entities_[other].kind != Kind::kUsingDeclaration;
             });
    members.push_back(id);
  }
  if (!joined && !entity.is_friend) entity.homes.clear();
}

}  // namespace cubake::dropping
