#include "shortcut/dropping/liveness.h"

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "shortcut/dropping/conditions.h"
#include "shortcut/dropping/effects.h"
#include "shortcut/dropping/uses.h"
#include "support/text.h"

namespace cubake::dropping {
namespace {

struct ImplicitUse {
  std::string_view name;
  LookupScope lookup_scope;
  UseForm form;
};

/// What the compiler looks up for range-for and structured bindings.
constexpr ImplicitUse kImplicitUses[] = {
    {"begin", LookupScope::kMember, UseForm::kAny},
    {"begin", LookupScope::kArgument, UseForm::kCall},
    {"end", LookupScope::kMember, UseForm::kAny},
    {"end", LookupScope::kArgument, UseForm::kCall},
    {"get", LookupScope::kMember, UseForm::kAny},
    {"get", LookupScope::kArgument, UseForm::kCallWithArguments},
    {"tuple_size", LookupScope::kAnywhere, UseForm::kAny},
    {"tuple_element", LookupScope::kAnywhere, UseForm::kAny},
    {"type", LookupScope::kMember, UseForm::kAny},
    {"value", LookupScope::kMember, UseForm::kAny},
};

/// It defines, specializes or instantiates an earlier declaration, and is kept or dropped with it.
bool follows(const Entity& entity) {
  return !entity.is_friend && (!entity.qualifier.empty() || entity.is_specialization ||
                               entity.is_instantiation || entity.kind == Kind::kDeductionGuide);
}

class Liveness : UseListener {
 public:
  explicit Liveness(const Outline& outline)
      : outline_(outline),
        tokens_(outline.tokens()),
        entities_(outline.entities()),
        finder_(outline),
        instantiates_(find_instantiators(outline)),
        states_(entities_.size()),
        groups_(outline.groups().size()),
        names_(tokens_.vocabulary().size()) {
    for (Index group = 0; group < groups_.size(); ++group) {
      for (const Index id : outline.groups()[group].entities) states_[id].groups.push_back(group);
    }
    for (Index id = 0; id < entities_.size(); ++id) {
      for (const Word name : {entities_[id].word, entities_[id].suffix}) {
        if (is_name(name)) names_[name].entities.push_back(id);
      }
      for (const Index at : entities_[id].other_names) names_[tokens_[at]].entities.push_back(id);
    }
  }

  std::vector<Treatment> solve(TemplateBodies bodies) {
    add_roots();
    spread_all();
    if (bodies == TemplateBodies::kAlways || has_live_callback()) {
      stubs_templates_ = false;
      for (Index id = 0; id < entities_.size(); ++id) {
        if (states_[id].is_live && entities_[id].in_template) pending_.push_back(id);
      }
      spread_all();
    }
    std::vector<Treatment> treatments(entities_.size(), Treatment::kKept);
    for (Index id = 0; id < entities_.size(); ++id) {
      if (entities_[id].source == Source::kPrelude) continue;
      if (!states_[id].is_live) {
        treatments[id] = Treatment::kDropped;
      } else if (has_stubbed_body(id)) {
        treatments[id] = Treatment::kBodyStubbed;
      }
    }
    add_stand_ins(treatments);
    return treatments;
  }

 private:
  /// The freest form in which something has been looked up, if it has.
  using Lookups = std::optional<UseForm>;

  struct EntityState {
    bool is_live = false;
    Lookups lookups;
    Indices groups;
    std::unique_ptr<Conditions> conditions;
  };
  struct GroupState {
    bool is_live = false;  ///< One of its entities that follow no other is.
    Lookups lookups;
    Indices waiting;  ///< The entities whose conditions name it.
  };
  struct NameState {
    std::array<Lookups, kReaches> lookups;
    Indices entities;
  };

  static bool widens(Lookups& lookups, UseForm form) {
    if (lookups >= form) return false;
    lookups = form;
    return true;
  }

  Index owner_of(Index id) const { return outline_.scopes()[entities_[id].scope].entity; }

  void spread_all() {
    for (; !pending_.empty(); pending_.pop_front()) spread(pending_.front());
  }

  /// Such code may give a warning when a library's host template instantiates it.
  bool is_own_host_code(const Entity& entity) const {
    if (entity.source != Source::kOwn || entity.is_kernel) return false;
    if (entity.kind == Kind::kOpaque || entity.kind == Kind::kClass) return false;
    if (entity.kind != Kind::kFunction) return !entity.on_device && !entity.in_template;
    if (entity.body.empty()) return false;
    for (Index at = entity.tokens.begin; at < entity.body.begin; ++at) {
      if (tokens_[at] == kAttribute && tokens_.spelling(at + 3) == "host") return true;
    }
    return !entity.on_device;
  }

  /// A member counts with its class, since only a stubbed body may name it.
  bool has_live_callback() const {
    std::vector<bool> matters = instantiates_;
    for (Index id = 0; id < entities_.size(); ++id) {
      if (is_own_host_code(entities_[id])) matters[id] = true;
    }
    const Indices callbacks = find_callbacks(outline_, matters);
    return std::any_of(callbacks.begin(), callbacks.end(), [&](Index id) {
      const Indices& homes = entities_[id].homes;
      const Index owner = homes.empty() ? owner_of(id) : outline_.scopes()[homes.front()].entity;
      return states_[owner == kNone ? id : owner].is_live;
    });
  }

  /// A name starts to hide others at its first declaration in a scope.
  void add_stand_ins(std::vector<Treatment>& treatments) const {
    for (Index group = 0; group < groups_.size(); ++group) {
      std::vector<std::string_view> declared;
      for (const Index id : outline_.groups()[group].entities) {
        const Entity& entity = entities_[id];
        if (entity.kind != Kind::kFunction || entity.is_friend || follows(entity)) continue;
        if (entity.is_special ? outline_.is_class(entity.scope) : !states_[id].lookups) continue;
        const std::string_view name = function_name(entity, tokens_);
        if (std::find(declared.begin(), declared.end(), name) != declared.end()) continue;
        declared.push_back(name);
        if (treatments[id] == Treatment::kDropped && entity.scope != Outline::kGlobal)
          treatments[id] = Treatment::kStandIn;
      }
    }
  }

  bool is_orphan(Index id) const {
    if (!follows(entities_[id])) return false;
    if (!entities_[id].qualifier.empty() && entities_[id].homes.empty()) return true;
    return std::none_of(states_[id].groups.begin(), states_[id].groups.end(), [&](Index group) {
      const Indices& others = outline_.groups()[group].entities;
      return std::any_of(others.begin(), others.end(), [&](Index other) {
        return !follows(entities_[other]) && entities_[other].kind != Kind::kUsingDeclaration;
      });
    });
  }

  void add_roots() {
    for (Index id = 0; id < entities_.size(); ++id) {
      const Entity& entity = entities_[id];
      if (entity.must_keep || has_effect(entity, outline_) || is_orphan(id) ||
          (instantiates_[id] && !entity.in_template)) {
        for (Index at = id; at != kNone; at = owner_of(at)) keep(at);
        if (entity.is_instantiation && !entity.is_extern && entity.kind == Kind::kClass) {
          for (const Index other : names_[entity.word].entities) find_all_members(other);
        }
      } else if (owner_of(id) == kNone && matters_unnamed(entity)) {
        review(id);
      }
    }
    for (const auto& [spelling, lookup_scope, form] : kImplicitUses)
      use_spelling(spelling, lookup_scope, form);
    for (const Directive& directive : tokens_.directives()) {
      if (kind_of(directive) != DirectiveKind::kUnknown) continue;
      for (const auto word : split_fields(directive.line, " \t()[]{}<>,:;.=+-*/&|!?\"")) {
        use_spelling(word, LookupScope::kAnywhere, UseForm::kAny);
      }
    }
  }

  void use_spelling(std::string_view spelling, LookupScope lookup_scope, UseForm form) {
    const Word name = tokens_.vocabulary().find(spelling);
    if (is_name(name)) use_name(name, lookup_scope, form);
  }

  /// An explicit instantiation emits them all.
  void find_all_members(Index id) {
    if (entities_[id].inner == kNone) return;
    for (const Index member : outline_.scopes()[entities_[id].inner].members) {
      if (states_[member].lookups == UseForm::kAny && entities_[member].inner == kNone) continue;
      find(member, UseForm::kAny);
      for (const Index group : states_[member].groups) {
        for (const Index other : outline_.groups()[group].entities) {
          if (other >= member) find_all_members(other);
        }
      }
    }
  }

  /// It matters, if its class does, although nothing names it.
  bool matters_unnamed(const Entity& entity) const {
    const bool in_class = outline_.is_class(entity.scope);
    switch (entity.kind) {
      case Kind::kOpaque:
        return true;
      case Kind::kAssertion:
      case Kind::kFriendClass:
        return in_class;
      case Kind::kUsingDeclaration:
        return in_class || entity.word == kOperator;
      case Kind::kClass:
      case Kind::kEnumeration:  // Unnamed types are numbered.
        return entity.word == kEnd;
      case Kind::kVariable:
        return in_class && !entity.is_static;
      case Kind::kFunction:
        return (entity.is_special && entity.suffix == kEnd) || entity.is_virtual ||
               entity.is_emitted || (entity.is_friend && entity.body.empty());
      default:
        return false;
    }
  }

  bool any_live(const Indices& groups) const {
    return std::any_of(groups.begin(), groups.end(), [&](Index id) { return groups_[id].is_live; });
  }

  bool all_exist(const Types& types) const {
    return std::all_of(types.begin(), types.end(),
                       [&](const auto& type) { return any_live(type); });
  }

  const Conditions& conditions_of(Index id) {
    auto& conditions = states_[id].conditions;
    if (conditions) return *conditions;
    conditions = std::make_unique<Conditions>(finder_.of(entities_[id]));
    for (const Types* types :
         {&conditions->required, &conditions->for_any_call, &conditions->for_deducing_call}) {
      for (const Indices& type : *types) {
        for (const Index group : type) groups_[group].waiting.push_back(id);
      }
    }
    return *conditions;
  }

  bool can_be_chosen(Index id) {
    const Conditions& conditions = conditions_of(id);
    if (!all_exist(conditions.required)) return false;
    const Entity& entity = entities_[id];
    const Index home = entity.homes.empty() ? entity.scope : entity.homes.front();
    // Constructors and the like shape their class, whether they are called or not.
    if (entity.is_special && outline_.is_class(home) && !entity.is_friend) return true;
    // An operand is never a braced list.
    const UseForm form = states_[id].lookups.value_or(UseForm::kCall);
    if (form == UseForm::kAny) return true;
    if (form == UseForm::kEmptyCall && conditions.needs_argument) return false;
    return all_exist(conditions.for_any_call) &&
           (form == UseForm::kCallWithArguments || all_exist(conditions.for_deducing_call));
  }

  /// Keeps the entity if what is known now demands it.
  void review(Index id) {
    const Entity& entity = entities_[id];
    const EntityState& state = states_[id];
    const Index owner = owner_of(id);
    if (state.is_live || (owner != kNone && !states_[owner].is_live)) return;
    const bool is_wanted =
        follows(entity) ? any_live(state.groups) : state.lookups || matters_unnamed(entity);
    if (is_wanted && can_be_chosen(id)) keep(id);
  }

  void keep(Index id) {
    if (!std::exchange(states_[id].is_live, true)) pending_.push_back(id);
  }

  void find(Index id, UseForm form) {
    if (!widens(states_[id].lookups, form)) return;
    if (states_[id].is_live && entities_[id].kind == Kind::kUsingDeclaration)
      pending_.push_back(id);
    review(id);
  }

  void use_group(Index group, UseForm form) override {
    if (!widens(groups_[group].lookups, form)) return;
    for (const Index id : outline_.groups()[group].entities) find(id, form);
  }

  void use_first_of(Index group) override {
    const Indices& entities = outline_.groups()[group].entities;
    if (!entities.empty()) find(entities.front(), UseForm::kAny);
  }

  void use_name(Word name, LookupScope lookup_scope, UseForm form) override {
    if (!widens(names_[name].lookups[static_cast<size_t>(lookup_scope)], form)) return;
    for (const Index id : names_[name].entities) {
      if (is_within(id, lookup_scope)) find(id, form);
    }
  }

  bool is_within(Index id, LookupScope lookup_scope) const {
    const Entity& entity = entities_[id];
    const Index owner = entity.is_friend ? kNone : owner_of(id);
    const bool is_function = entity.kind == Kind::kFunction;
    if (entity.suffix != kEnd) return lookup_scope == LookupScope::kSuffix;
    switch (lookup_scope) {
      case LookupScope::kMember:
        return owner != kNone;
      case LookupScope::kArgument:
        return owner == kNone && (is_function || entity.kind == Kind::kUsingDeclaration);
      case LookupScope::kOverrider:
        return owner != kNone && is_function && entities_[owner].has_bases;
      case LookupScope::kSuffix:
        return false;
      case LookupScope::kAnywhere:
        break;
    }
    return true;
  }

  /// Host code matters to the device only through what it computes at compile time, and through
  /// the kernels that it instantiates.
  bool has_stubbed_body(Index id) const {
    const Entity& entity = entities_[id];
    return runs_only_on_host(entity) && (stubs_templates_ || !entity.in_template) &&
           !instantiates_[id];
  }

  /// Keeps all that a live entity names, holds or enables.
  void spread(Index id) {
    const Entity& entity = entities_[id];
    const Indices& groups = states_[id].groups;
    for (const Index group : groups) {
      if (follows(entity) || std::exchange(groups_[group].is_live, true)) continue;
      for (const Index other : outline_.groups()[group].entities) review(other);
      for (const Index other : std::exchange(groups_[group].waiting, {})) review(other);
    }
    if (entity.inner != kNone) {
      for (const Index member : outline_.scopes()[entity.inner].members) review(member);
    }
    // Earlier declarations of the same thing give it attributes and default arguments.
    for (const Index group : groups)
      use_group(group, entity.must_keep ? UseForm::kAny : UseForm::kCall);
    if (entity.is_virtual) use_name(entity.word, LookupScope::kOverrider, UseForm::kAny);
    if (entity.kind == Kind::kOpaque && entity.source != Source::kPrelude) {
      for (Index at = entity.tokens.begin; at < entity.tokens.end; at = tokens_.after(at)) {
        const bool may_be_declared = is_name(tokens_[at]) && tokens_[at + 1] != kScope;
        if (may_be_declared) use_name(tokens_[at], LookupScope::kAnywhere, UseForm::kAny);
      }
    }
    Range text = entity.tokens;
    if (entity.inner != kNone || has_stubbed_body(id)) text.end = entity.body.begin;
    // In a class, a using-declaration also matters unnamed.
    const bool is_forwarding = !entity.must_keep && !outline_.is_class(entity.scope);
    find_uses(outline_, entity, text,
              is_forwarding ? states_[id].lookups.value_or(UseForm::kAny) : UseForm::kAny, *this);
  }

  const Outline& outline_;
  const Tokens& tokens_;
  const std::vector<Entity>& entities_;
  const ConditionFinder finder_;
  const std::vector<bool> instantiates_;
  std::vector<EntityState> states_;
  std::vector<GroupState> groups_;
  std::vector<NameState> names_;
  std::deque<Index> pending_;  ///< Live, and not yet spread.
  bool stubs_templates_ = true;
};

}  // namespace

std::vector<Treatment> decide_fates(const Outline& outline, TemplateBodies bodies) {
  return Liveness(outline).solve(bodies);
}

}  // namespace cubake::dropping
