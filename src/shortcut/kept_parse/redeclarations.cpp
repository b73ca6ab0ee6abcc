#include "shortcut/kept_parse/redeclarations.h"

#include <set>

#include "support/text.h"

namespace cubake::kept_parse {
namespace {

using dropping::Entity;
using dropping::Index;
using dropping::Outline;
using dropping::Tokens;

std::string_view text_between(const Tokens& tokens, Index first, Index last) {
  return tokens.text().substr(tokens.offset(first), tokens.offset(last) + 1 - tokens.offset(first));
}

std::set<Index> namesakes_of_the_start(const Outline& outline, size_t start_size) {
  const Tokens& tokens = outline.tokens();
  const std::vector<Entity>& entities = outline.entities();
  const auto is_in_rest = [&](Index id) {
    return tokens.offset(entities[id].tokens.begin) >= start_size;
  };
  std::set<Index> found;
  for (const dropping::Group& group : outline.groups()) {
    for (const Index later : group.entities) {
      if (!is_in_rest(later)) continue;
      const Entity& entity = entities[later];
      const auto is_namesake = [&](Index earlier) {
        const Entity& other = entities[earlier];
        const bool are_functions =
            entity.kind == dropping::Kind::kFunction && other.kind == entity.kind;
        return !is_in_rest(earlier) &&
               (!are_functions || function_name(other, tokens) == function_name(entity, tokens));
      };
      if (std::ranges::any_of(group.entities, is_namesake)) found.insert(later);
    }
  }
  return found;
}

bool ends_statement(dropping::Word word) { return word == ';' || word == '{' || word == '}'; }

// The outline does not look into functions, and understands no label. `is_inside` says that `at` is
// in a body.
bool may_declare(const Tokens& tokens, Index at, bool is_inside) {
  const dropping::Word word = tokens[at];
  const bool begins_statement = ends_statement(tokens[at - 1]);
  if (word == dropping::kAsm)
    return !begins_statement && tokens[at + 1] == '(' && tokens.after(at + 1) == at + 4;
  if (word == dropping::kFriend) return true;
  const auto is_attribute = [&](Index index, std::initializer_list<std::string_view> names) {
    return tokens[index] == dropping::kAttribute && is_one_of(tokens.spelling(index + 3), names);
  };
  if (!is_inside) return false;
  if (word == dropping::kExtern) return !is_attribute(at + 1, {"shared"});
  const bool is_lambdas = tokens[at - 1] == ']' || tokens[at - 1] == ')';
  return word == dropping::kAttribute && !is_lambdas &&
         !is_attribute(at, {"shared", "aligned", "unused"});
}

}  // namespace

std::vector<std::string_view> find_redeclarations(const Outline& outline, size_t start_size) {
  const Tokens& tokens = outline.tokens();
  std::vector<std::string_view> pieces;
  for (const Index id : namesakes_of_the_start(outline, start_size)) {
    const Entity& entity = outline.entities()[id];
    pieces.push_back(text_between(tokens, entity.tokens.begin,
                                  entity.body.empty() ? entity.tokens.end - 1 : entity.body.begin));
  }
  for (const Entity& entity : outline.entities()) {
    if (entity.inner != dropping::kNone || tokens.offset(entity.tokens.begin) < start_size)
      continue;
    for (Index at = entity.tokens.begin; at < entity.tokens.end; ++at) {
      if (!may_declare(tokens, at, !entity.body.empty() && at > entity.body.begin)) continue;
      Index first = at;
      while (first > entity.tokens.begin && !ends_statement(tokens[first - 1])) --first;
      while (at + 1 < entity.tokens.end && !ends_statement(tokens[at])) ++at;
      pieces.push_back(text_between(tokens, first, at));
    }
  }
  for (const dropping::Directive& directive : tokens.directives()) {
    const bool is_for_loop = contains_any(directive.line, {"pragma unroll", "pragma omp "});
    if (directive.offset >= start_size && !is_for_loop &&
        kind_of(directive) == dropping::DirectiveKind::kUnknown) {
      pieces.push_back(directive.line);
    }
  }
  return pieces;
}

}  // namespace cubake::kept_parse
