#include "shortcut/dropping/conditions.h"

#include <algorithm>

namespace cubake::dropping {
namespace {

constexpr size_t kDeepestType = 8;

Index past_modifiers(const Tokens& tokens, Index at) {
  while (tokens[at] == kQualifier || tokens[at] == '*' || tokens[at] == '&') ++at;
  return at;
}

/// `operator+<int>`: explicit arguments switch deduction off.
bool is_operator_with_arguments(const Tokens& tokens, Index at) {
  if (tokens[at] != kOperator || is_name(tokens[at + 1]) || tokens[at + 1] == kScope) return false;
  return tokens[at + 2] == '<' || (tokens[at + 2] != '(' && tokens[at + 3] == '<');
}

}  // namespace

ConditionFinder::ConditionFinder(const Outline& outline)
    : outline_(outline), tokens_(outline.tokens()), is_member_name_(tokens_.vocabulary().size()) {
  for (const Entity& entity : outline.entities()) {
    if (outline.is_class(entity.scope)) is_member_name_[entity.word] = true;
    if (entity.source != Source::kOwn || entity.inner != kNone) continue;
    // `template <class T> operator T()` makes an operand of a type that nothing names.
    bool in_template = false;
    for (Index at = entity.tokens.begin; at < entity.tokens.end; ++at) {
      in_template = in_template || tokens_[at] == kTemplate;
      const Word next = tokens_[at + 1];
      const bool converts = tokens_[at] == kOperator && (is_name(next) || next == kQualifier);
      if ((converts && in_template) || is_operator_with_arguments(tokens_, at)) {
        arguments_are_named_ = false;
      }
    }
  }
}

bool ConditionFinder::is_template_parameter(Word name, const Entity& entity) const {
  for (Index at = entity.header.begin + 1; at < entity.header.end; ++at) {
    const Word next = tokens_[at + 1];
    if (tokens_[at] == name && (next == ',' || next == '>' || next == '=')) return true;
  }
  return false;
}

/// Nothing unless every meaning that the name may have is a class or an enumeration.
std::optional<ConditionFinder::Type> ConditionFinder::resolve(Index at, const Entity& context,
                                                              size_t depth) const {
  if (depth > kDeepestType) return std::nullopt;
  while (tokens_[at] == kQualifier || tokens_[at] == kClassKey || tokens_[at] == kEnum) ++at;
  const auto name = outline_.reader().read_name(at);
  if (name.end == kNone || !is_name(tokens_[name.last])) return std::nullopt;

  Indices scopes = outline_.enclosing_scopes(context);
  const Word first = tokens_[at];
  if (is_template_parameter(first, context)) return std::nullopt;
  for (const Index scope : scopes) {
    if (!outline_.is_class(scope)) continue;
    const Entity& owner = outline_.entities()[outline_.scopes()[scope].entity];
    if (is_template_parameter(first, owner)) return std::nullopt;
    if (owner.has_bases && is_member_name_[first]) return std::nullopt;
  }
  for (Index part = name.qualifier.begin; part < name.qualifier.end; ++part) {
    if (tokens_[part] == kScope) continue;
    for (const Index scope : scopes) {
      const Index group = outline_.find(scope, tokens_[part]);
      if (group == kNone) continue;
      for (const Index id : outline_.groups()[group].entities) {
        if (outline_.entities()[id].kind != Kind::kFunction) return std::nullopt;
      }
    }
    scopes = outline_.namespaces_named(scopes, tokens_[part], part);
  }

  Type type{.end = name.end};
  for (const Index scope : scopes) {
    const Index group = outline_.find(scope, tokens_[name.last]);
    if (group != kNone && !resolve_group(group, depth, type)) return std::nullopt;
  }
  if (type.groups.empty()) return std::nullopt;
  if (type.takes_arguments) type.arguments = name.arguments;
  return type;
}

bool ConditionFinder::resolve_group(Index group, size_t depth, Type& type) const {
  for (const Index id : outline_.groups()[group].entities) {
    const Entity& entity = outline_.entities()[id];
    if (entity.kind == Kind::kDeductionGuide) continue;
    if (entity.kind == Kind::kClass || entity.kind == Kind::kEnumeration) {
      if (outline_.find(entity.scope, entity.word) != group && entity.qualifier.empty()) {
        return false;  // An enumerator.
      }
      add_once(type.groups, group);
      continue;
    }
    if (entity.type.empty()) return false;
    // `using ns::X;` and `using X = ns::X;` find themselves through a using-directive.
    if (std::find(resolving_.begin(), resolving_.end(), id) != resolving_.end()) continue;
    resolving_.push_back(id);
    const auto target = resolve(entity.type.begin, entity, depth + 1);
    resolving_.pop_back();
    if (!target || past_modifiers(tokens_, target->end) != entity.type.end) return false;
    if (target->is_pointer || target->end != entity.type.end) type.is_pointer = true;
    if (entity.kind == Kind::kAlias || !target->takes_arguments) type.takes_arguments = false;
    for (const Index found : target->groups) add_once(type.groups, found);
  }
  return true;
}

void ConditionFinder::add_arguments(Range arguments, const Entity& context, size_t depth,
                                    Types& types) const {
  if (depth > kDeepestType) return;
  for (const Range argument : outline_.reader().split_list(arguments)) {
    auto type = resolve(argument.begin, context);
    if (!type || past_modifiers(tokens_, type->end) != argument.end) continue;
    types.push_back(std::move(type->groups));
    add_arguments(type->arguments, context, depth + 1, types);
  }
}

bool ConditionFinder::is_converting_constructor(const Entity& member, Word class_name) const {
  if (member.kind == Kind::kOpaque || member.kind == Kind::kUsingDeclaration) return true;
  if (!member.is_special || member.is_explicit || tokens_[member.name] != class_name ||
      member.parameters.empty()) {
    return false;
  }
  const std::vector<Range> parameters = outline_.reader().split_list(member.parameters);
  if (parameters.size() > 1) {
    for (Index at = parameters[1].begin; at < parameters[1].end; ++at) {
      if (tokens_[at] == '=' || tokens_[at] == kEllipsis) return true;
    }
    return false;
  }
  const Index type = past_modifiers(tokens_, member.parameters.begin);
  return tokens_[type] != class_name || tokens_[type + 1] != '&';
}

bool ConditionFinder::converts_implicitly(const Indices& groups) const {
  const auto& entities = outline_.entities();
  for (const Index group : groups) {
    for (const Index id : outline_.groups()[group].entities) {
      if (entities[id].inner == kNone) continue;
      for (const Index member : outline_.scopes()[entities[id].inner].members) {
        if (is_converting_constructor(entities[member], entities[id].word)) return true;
      }
    }
  }
  return false;
}

void ConditionFinder::add_parameters(const Entity& function, Conditions& conditions) const {
  for (const Range parameter : outline_.reader().split_list(function.parameters)) {
    const auto type = resolve(outline_.reader().after_attributes(parameter.begin), function);
    if (!type) continue;
    bool is_deduced = false;
    bool deduces_pack = false;  // Explicit arguments never finish a pack.
    for (const Range argument : outline_.reader().split_list(type->arguments)) {
      const bool is_pack = tokens_[argument.begin + 1] == kEllipsis;
      if ((is_pack || argument.end == argument.begin + 1) &&
          is_template_parameter(tokens_[argument.begin], function)) {
        is_deduced = true;
        deduces_pack = deduces_pack || is_pack;
      }
    }
    // Not a pointer, an array, a pack or one with a default: those can do without the class.
    Index end = type->end;
    while (tokens_[end] == kQualifier || tokens_[end] == '&') ++end;
    const bool is_plain =
        end + (is_name(tokens_[end]) ? 1 : 0) == parameter.end && !type->is_pointer;
    if (!is_plain || !arguments_are_named_) continue;
    if (deduces_pack || !converts_implicitly(type->groups)) {
      conditions.for_any_call.push_back(type->groups);
    } else if (is_deduced) {
      conditions.for_deducing_call.push_back(type->groups);
    }
  }
}

/// Any declaration of a function may give it a default argument, so all of that name are read.
bool ConditionFinder::needs_argument(const Entity& member) const {
  const Index group = outline_.find(member.scope, member.word);
  if (!outline_.is_class(member.scope) || member.is_special || member.is_friend || group == kNone)
    return false;
  const Indices& overloads = outline_.groups()[group].entities;
  return std::all_of(overloads.begin(), overloads.end(), [&](Index id) {
    const std::vector<Range> parameters =
        outline_.reader().split_list(outline_.entities()[id].parameters);
    if (parameters.empty() || tokens_[parameters[0].end - 1] == kVoid) return false;
    for (Index at = parameters[0].begin; at < parameters[0].end; ++at) {
      if (tokens_[at] == '=' || tokens_[at] == kEllipsis) return false;
    }
    return true;
  });
}

Conditions ConditionFinder::of(const Entity& entity) const {
  Conditions conditions;
  if (entity.kind == Kind::kFriendClass) {
    add_arguments(entity.type, entity, 0, conditions.required);
  } else if (entity.is_specialization || entity.is_instantiation) {
    add_arguments(entity.arguments, entity, 0, conditions.required);
  } else if (entity.kind == Kind::kFunction && !entity.is_virtual) {
    add_parameters(entity, conditions);
    conditions.needs_argument = needs_argument(entity);
  }
  return conditions;
}

}  // namespace cubake::dropping
