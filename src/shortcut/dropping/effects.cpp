#include "shortcut/dropping/effects.h"

#include <algorithm>

#include "support/error.h"

namespace cubake::dropping {
namespace {

constexpr int kMostInstantiatorRounds = 32;

bool defines_variable(const Entity& entity, const Outline& outline) {
  if (entity.kind != Kind::kVariable) return false;
  if (outline.is_class(entity.scope)) return entity.is_static && entity.is_inline;
  return entity.has_initializer || !entity.is_extern;
}

bool says(const Tokens& tokens, Range range, Word word) {
  for (Index at = range.begin; at < range.end; at = tokens.after(at)) {
    if (tokens[at] == word) return true;
  }
  return false;
}

bool acts_when_instantiated(const Entity& entity) {
  return entity.in_template && entity.source != Source::kPrelude &&
         (entity.is_kernel || (entity.on_device && entity.kind == Kind::kVariable));
}

/// The name that any instantiation of the entity has to go through.
Word handle_of(const Entity& entity, const Outline& outline) {
  const Index scope = entity.homes.empty() ? entity.scope : entity.homes.front();
  if (!outline.is_class(scope)) return entity.word;
  const Entity& owner = outline.entities()[outline.scopes()[scope].entity];
  if (owner.in_template) return handle_of(owner, outline);
  return entity.is_special ? owner.word : entity.word;
}

bool has_generic_lambda(const Entity& entity, const Outline& outline) {
  const Tokens& tokens = outline.tokens();
  for (Index at = entity.tokens.begin; at < entity.tokens.end; ++at) {
    if (tokens[at] != ']') continue;
    const Index next = outline.reader().after_attributes(at + 1);
    if (tokens[next] == '<' && outline.reader().after_angles(next) != kNone) return true;
    if (tokens[next] == '(' && says(tokens, {next + 1, tokens.after(next)}, kAuto)) return true;
  }
  return false;
}

/// The names that the libraries' templates may find by argument-dependent lookup.
std::vector<bool> find_unqualified_calls(const Outline& outline) {
  const Tokens& tokens = outline.tokens();
  std::vector<bool> is_called(tokens.vocabulary().size());
  for (const Entity& entity : outline.entities()) {
    if (!entity.in_template || entity.source == Source::kOwn || entity.inner != kNone) continue;
    for (Index at = entity.tokens.begin; at < entity.tokens.end; ++at) {
      if (tokens[at + 1] != '(' && tokens[at + 1] != '<') continue;
      if (tokens[at - 1] != kScope && tokens[at - 1] != '.' && tokens[at - 1] != kArrow)
        is_called[tokens[at]] = true;
    }
  }
  return is_called;
}

class InstantiatorFinder {
 public:
  explicit InstantiatorFinder(const Outline& outline)
      : outline_(outline),
        entities_(outline.entities()),
        found_(entities_.size()),
        since_(outline.tokens().vocabulary().size(), kNone) {}

  std::vector<bool> find() {
    for (Index id = 0; id < entities_.size(); ++id) {
      if (acts_when_instantiated(entities_[id])) mark(id, first_declaration_of(id));
    }
    for (int round = 0; round < kMostInstantiatorRounds; ++round) {
      if (!changed_) return std::move(found_);
      changed_ = false;
      const Index first = *std::min_element(since_.begin(), since_.end());
      for (Index id = first; id < entities_.size(); ++id) look_at(id);
    }
    throw Error("templates that launch kernels refer to each other too deeply");
  }

 private:
  /// What stands before it cannot name the entity.
  Index first_declaration_of(Index id) const {
    const Entity& entity = entities_[id];
    const Index home = entity.homes.empty() ? entity.scope : entity.homes.front();
    if (outline_.is_class(home)) return first_declaration_of(outline_.scopes()[home].entity);
    const Index group = outline_.find(home, entity.word);
    if (group == kNone || outline_.groups()[group].entities.empty()) return id;
    return std::min(id, outline_.groups()[group].entities.front());
  }

  void mark(Index id, Index since) {
    found_[id] = true;
    const Word handle = handle_of(entities_[id], outline_);
    if (!entities_[id].in_template || !is_name(handle) || since >= since_[handle]) return;
    since_[handle] = since;
    changed_ = true;
  }

  void look_at(Index id) {
    if (found_[id]) return;
    const Entity& entity = entities_[id];
    const Index end = entity.inner == kNone ? entity.tokens.end : entity.body.begin;
    for (Index at = entity.tokens.begin; at < end; ++at) {
      if (at == entity.name || since_[outline_.tokens()[at]] > id) continue;
      mark(id, first_declaration_of(id));
      return;
    }
  }

  const Outline& outline_;
  const std::vector<Entity>& entities_;
  std::vector<bool> found_;
  Indices since_;  ///< For each name, the first entity in which it may lead to a kernel.
  bool changed_ = false;
};

}  // namespace

bool has_effect(const Entity& entity, const Outline& outline) {
  const bool in_class = outline.is_class(entity.scope);
  if (entity.kind == Kind::kOpaque) {
    return !in_class || (!entity.in_template && says(outline.tokens(), entity.tokens, kInline));
  }
  if (entity.is_instantiation) return !entity.is_extern;
  if (entity.in_template) return false;
  if (entity.is_emitted) return true;
  const bool is_inline = in_class || entity.is_inline || entity.is_constexpr;
  // The first external definition, of either side, gives the module its name.
  const bool is_external = !is_inline && !entity.is_static;
  if (entity.kind == Kind::kFunction) {
    const bool is_defined = !entity.body.empty() || (entity.is_defaulted && !entity.homes.empty());
    return is_defined && (entity.is_kernel || is_external || (entity.on_device && !is_inline));
  }
  return defines_variable(entity, outline) && (entity.on_device || is_external);
}

bool runs_only_on_host(const Entity& entity) {
  return entity.kind == Kind::kFunction && entity.body.end > entity.body.begin + 2 &&
         !entity.on_device && !entity.is_constexpr && !entity.deduces_type && !entity.must_keep &&
         entity.source != Source::kPrelude;
}

std::vector<bool> find_instantiators(const Outline& outline) {
  return InstantiatorFinder(outline).find();
}

Indices find_callbacks(const Outline& outline, const std::vector<bool>& instantiators) {
  const std::vector<bool> is_called = find_unqualified_calls(outline);
  const auto is_callback = [&](const Entity& entity) {
    if (entity.kind == Kind::kOpaque) return true;
    if (!entity.is_kernel && has_generic_lambda(entity, outline)) return true;
    if (!entity.in_template) return false;
    const Index home = entity.homes.empty() ? entity.scope : entity.homes.front();
    if (outline.is_class(home) || entity.is_special || entity.is_specialization) return true;
    return entity.source == Source::kOwn &&
           (entity.kind != Kind::kFunction || is_called[entity.word]);
  };
  Indices callbacks;
  for (Index id = 0; id < instantiators.size(); ++id) {
    if (instantiators[id] && is_callback(outline.entities()[id])) callbacks.push_back(id);
  }
  return callbacks;
}

}  // namespace cubake::dropping
