#include "shortcut/dropping/uses.h"

#include <algorithm>
#include <utility>

#include "support/error.h"

namespace cubake::dropping {
namespace {

class UseFinder {
 public:
  UseFinder(const Outline& outline, const Entity& entity, UseForm imported_as,
            UseListener& listener)
      : outline_(outline),
        tokens_(outline.tokens()),
        entity_(entity),
        listener_(listener),
        imported_as_(imported_as),
        scopes_(outline.enclosing_scopes(entity)),
        // What is not understood may be defined in a scope other than the one it stands in.
        anywhere_(!entity.qualifier.empty() && entity.homes.empty() && !entity.is_friend) {
    for (const Index scope : scopes_) {
      if (!outline.is_class(scope)) continue;
      inherits_ = inherits_ || outline.entities()[outline.scopes()[scope].entity].has_bases;
    }
    if (entity.kind != Kind::kOpaque) return;
    for (Index at = entity.tokens.begin; at < entity.tokens.end; at = tokens_.after(at)) {
      anywhere_ = anywhere_ || tokens_[at] == '{' || tokens_[at] == kUsing;
      if (tokens_[at] == kScope && !outline.is_class(entity.scope)) inherits_ = true;
    }
  }

  void scan(Range range) {
    for (Index at = range.begin; at < range.end; ++at) {
      const Word word = tokens_[at];
      if (word == '(' || word == '{' || word == '[') {
        open_.push_back(at);
      } else if (word == ')' || word == '}' || word == ']') {
        if (!open_.empty()) open_.pop_back();
      } else if (is_name(word)) {
        if (at == entity_.name ? uses_own_name() : !is_enumerator(at) && !is_local(at)) look_up(at);
      } else if (word == kLiteral) {
        use_suffix(at);
      } else if (word == kNamespace) {
        read_local_namespace(at);
      } else if (word == kClassKey || word == kTypename || word == kUsing || word == kTypedef) {
        note_local_type(at);
      } else if (word == kCoroutine) {
        throw Error("the file has a coroutine");
      }
    }
  }

 private:
  bool uses_own_name() const {
    return (entity_.is_friend && entity_.body.empty()) || entity_.kind == Kind::kUsingDeclaration ||
           entity_.must_keep || anywhere_;
  }

  /// A string's suffix is the next token. Any end of a number may be its suffix.
  void use_suffix(Index at) {
    if (is_name(tokens_[at + 1]))
      listener_.use_name(tokens_[at + 1], LookupScope::kSuffix, UseForm::kAny);
    for (std::string_view end = tokens_.number(at); !end.empty(); end.remove_prefix(1)) {
      if (end[0] >= '0' && end[0] <= '9') continue;
      if (const Word suffix = tokens_.vocabulary().find(end); is_name(suffix))
        listener_.use_name(suffix, LookupScope::kSuffix, UseForm::kAny);
    }
  }

  /// The token declares one.
  bool is_enumerator(Index at) {
    return entity_.kind == Kind::kEnumeration && open_.size() == 1 &&
           open_.back() == entity_.body.begin &&
           (tokens_[at - 1] == '{' || tokens_[at - 1] == ',') &&
           (tokens_[at + 1] == '=' || tokens_[at + 1] == ',' || tokens_[at + 1] == '}') &&
           starts_item(at);
  }

  /// The token declares a parameter or a local variable, or names one. In doubt, false.
  bool is_local(Index at) {
    const Word before = tokens_[at - 1];
    if (entity_.kind != Kind::kFunction || tokens_[at + 1] == kScope || before == kScope ||
        before == '.' || before == kArrow || before == kTemplate || before == '~' ||
        before == kClassKey || before == kEnum) {
      return false;
    }
    if (declares_local(at)) {
      const Index open = open_.back();
      Index end = tokens_.after(open);
      if (tokens_[open] == '(' && tokens_[end] == '{') end = tokens_.after(end);
      if (open + 1 == entity_.parameters.begin) end = entity_.tokens.end;
      // Its initializer, or the member of the same name in `f(int x) : x(x)`, is still looked up.
      locals_.emplace_back(tokens_[at], end);
      return true;
    }
    if (open_.empty()) return false;
    return std::any_of(locals_.rbegin(), locals_.rend(), [&](const auto& local) {
      return local.first == tokens_[at] && at < local.second;
    });
  }

  /// In an enumeration: it does not stand inside an initializer's template arguments.
  bool starts_item(Index at) {
    next_item_ = std::max(next_item_, entity_.body.begin + 1);
    while (next_item_ < at) next_item_ = outline_.reader().step(next_item_);
    return next_item_ == at;
  }

  bool declares_local(Index at) const {
    const Word next = tokens_[at + 1];
    if (open_.empty() ||
        (next != '=' && next != ',' && next != ')' && next != ';' && next != ':')) {
      return false;
    }
    Index type = at - 1;
    while (tokens_[type] == '&' || tokens_[type] == '*') --type;
    const Word last = tokens_[type];
    const bool is_parameter = open_.back() + 1 == entity_.parameters.begin;
    if (is_parameter) {
      // In a default argument or a template argument, `a * b` and `a > b` are expressions.
      Index step = entity_.parameters.begin;
      bool in_default = false;
      for (; step < at; step = outline_.reader().step(step)) {
        if (tokens_[step] == '=' || tokens_[step] == ',') in_default = tokens_[step] == '=';
      }
      return step == at && !in_default &&
             (is_name(last) || last == kBuiltinType || last == '>' || last == kVoid ||
              last == kAuto);
    }
    // A statement such as `if (c) int x = 0;` or `for (int i = 0;;) f();` ends its scope early.
    Index first = type;
    while (is_name(tokens_[first - 1]) || tokens_[first - 1] == kScope ||
           tokens_[first - 1] == kQualifier || tokens_[first - 1] == kBuiltinType ||
           tokens_[first - 1] == kStatic || tokens_[first - 1] == kConstexpr) {
      --first;
    }
    const Word opener = tokens_[first - 1];
    if (opener != ';' && opener != '{' && opener != '}' && opener != '(') return false;
    return last == kAuto || last == kBuiltinType || (is_name(last) && type == at - 1);
  }

  UseForm form_at(Index at) const {
    if (at == entity_.name && entity_.kind == Kind::kUsingDeclaration) return imported_as_;
    const bool has_arguments = tokens_[at + 1] == '<';
    const Index open = has_arguments ? outline_.reader().after_angles(at + 1) : at + 1;
    if (tokens_[open] != '(' || at == entity_.name) return UseForm::kAny;
    for (Index item = open; item < tokens_.after(open);
         item = item == open ? open + 1 : tokens_.after(item)) {
      if ((item == open || tokens_[item] == ',') && tokens_[item + 1] == '{') return UseForm::kAny;
    }
    if (has_arguments) return UseForm::kCallWithArguments;
    return tokens_[open + 1] == ')' ? UseForm::kEmptyCall : UseForm::kCall;
  }

  /// `using std::swap;` in a body. Its uses are then looked up in that namespace as well.
  bool imports(Index at, const Indices& scopes) {
    Index first = at;
    while (is_name(tokens_[first - 1]) || tokens_[first - 1] == kScope) --first;
    if (tokens_[first - 1] != kUsing || tokens_[at + 1] != ';' || open_.empty() ||
        qualifier_is_type_) {
      return false;
    }
    for (const Index scope : scopes) {
      const Index id = outline_.find(scope, tokens_[at]);
      if (id == kNone) continue;
      listener_.use_first_of(id);
      imported_.emplace_back(tokens_[at], scope);
    }
    return !imported_.empty() && imported_.back().first == tokens_[at];
  }

  /// A local type may hide a namespace, and a local class may inherit.
  void note_local_type(Index at) {
    if (tokens_[at] == kTypedef) {
      while (tokens_[at + 1] != ';' && tokens_[at + 1] != kEnd) at = tokens_.after(at);
      local_types_.push_back(tokens_[at]);
      return;
    }
    const Index name = outline_.reader().after_attributes(at + 1);
    if (tokens_[name + 1] != kScope) local_types_.push_back(tokens_[name]);
    const bool has_bases = tokens_[name] == ':' || tokens_[name + 1] == ':' ||
                           (is_name(tokens_[name + 1]) && tokens_[name + 2] == ':');
    if (tokens_[at] == kClassKey && has_bases) inherits_ = true;
  }

  /// Either kind is taken to last to the end of the entity.
  void read_local_namespace(Index at) {
    const bool is_alias = tokens_[at + 2] == '=';
    Range path{at + (is_alias ? 3 : 1), at};
    for (path.end = path.begin; is_name(tokens_[path.end]) || tokens_[path.end] == kScope;) {
      ++path.end;
    }
    Indices targets = scopes_;
    for (Index part = path.begin; part < path.end; ++part) {
      if (tokens_[part] != kScope) targets = namespaces(targets, part);
    }
    if (is_alias) {
      local_aliases_.emplace_back(tokens_[at + 1], std::move(targets));
    } else {
      for (const Index target : targets) add_once(scopes_, target);
    }
  }

  Indices namespaces(const Indices& scopes, Index at) const {
    Indices found = outline_.namespaces_named(scopes, tokens_[at], entity_.tokens.end);
    for (const auto& [alias, targets] : local_aliases_) {
      if (alias != tokens_[at]) continue;
      for (const Index target : targets) add_once(found, target);
    }
    return found;
  }

  struct Found {
    bool anything = false;
    bool type = false;
  };

  Found use_in(const Indices& scopes, Index at, bool types_only = false) {
    Found found;
    for (const Index scope : scopes) {
      const Index id = outline_.find(scope, tokens_[at]);
      if (id == kNone) continue;
      found.anything = true;
      if (types_only || tokens_[at + 1] == kScope) {
        const Indices& entities = outline_.groups()[id].entities;
        const auto is_function = [&](Index other) {
          return outline_.entities()[other].kind == Kind::kFunction;
        };
        if (std::all_of(entities.begin(), entities.end(), is_function)) continue;
        found.type = true;
      }
      if (at == entity_.name && entity_.kind == Kind::kUsingDeclaration) listener_.use_first_of(id);
      listener_.use_group(id, form_);
    }
    return found;
  }

  void look_up(Index at) {
    const Word name = tokens_[at];
    Index before = at - 1;
    if (tokens_[before] == kTemplate || tokens_[before] == '~') --before;
    const bool after_dot = tokens_[before] == '.' || tokens_[before] == kArrow;
    const Word next = tokens_[at + 1];
    if (anywhere_ && tokens_[before] != '.')
      return listener_.use_name(name, LookupScope::kAnywhere, UseForm::kAny);
    form_ = form_at(at);

    if (tokens_[before] == kScope) {
      const Word left = tokens_[before - 1];
      Indices scopes;
      if (is_name(left) && qualifier_end_ == before) {
        scopes = std::move(qualifier_);
      } else {
        outline_.add_visible(Outline::kGlobal, entity_.tokens.end, scopes);
        qualifier_is_type_ = is_name(left) || left == '>' || left == ')';
      }
      if (imports(at, scopes)) return;
      const Found found = use_in(scopes, at);
      const bool is_member = qualifier_is_type_ || !found.anything;
      if (is_member) listener_.use_name(name, LookupScope::kMember, form_);
      // `x.A::~B()` also finds B where A was found.
      if (tokens_[at - 1] == '~') use_in(scopes_, at);
      return note_qualifier(at, scopes, found.type || qualifier_is_type_);
    }
    if (after_dot) {
      listener_.use_name(name, LookupScope::kMember, form_);
      // `->` also introduces a return type; `x.Base<T>::f` and `x.~T()` look outside the class.
      const bool may_be_type =
          next == kScope || next == '<' || tokens_[at - 1] == '~' || tokens_[before] == kArrow;
      if (!may_be_type) return;
    }
    const Found found = use_in(scopes_, at, after_dot);
    bool is_imported = false;
    for (const auto& [imported, scope] : imported_) {
      if (imported != name) continue;
      use_in({scope}, at);
      is_imported = true;
    }
    if (inherits_) listener_.use_name(name, LookupScope::kMember, form_);
    if (!after_dot && at != entity_.name && (next == '(' || next == '<') &&
        (is_imported || !is_own_member(name, at))) {
      listener_.use_name(name, LookupScope::kArgument, form_);
    }
    const bool is_local =
        std::find(local_types_.begin(), local_types_.end(), name) != local_types_.end();
    note_qualifier(at, scopes_, found.type || is_local || is_imported);
  }

  /// A member that ordinary lookup finds turns argument-dependent lookup off.
  bool is_own_member(Word name, Index at) const {
    const Index scope = entity_.homes.size() == 1 ? entity_.homes.front() : entity_.scope;
    const Index id = outline_.is_class(scope) ? outline_.find(scope, name) : kNone;
    // One that comes later is not found from a signature.
    return id != kNone &&
           outline_.entities()[outline_.groups()[id].entities.front()].tokens.begin <
               (!entity_.body.empty() && at > entity_.body.begin ? kNone : entity_.tokens.begin);
  }

  void note_qualifier(Index at, const Indices& scopes, bool may_be_type) {
    if (tokens_[at + 1] != kScope) return;
    qualifier_ = namespaces(scopes, at);
    qualifier_is_type_ = may_be_type || qualifier_.empty();
    qualifier_end_ = at + 1;
  }

  const Outline& outline_;
  const Tokens& tokens_;
  const Entity& entity_;
  UseListener& listener_;
  const UseForm imported_as_;
  Indices scopes_;
  bool anywhere_;
  bool inherits_ = false;
  Indices open_;  ///< The brackets around the current token.
  Index next_item_ = 0;
  UseForm form_ = UseForm::kAny;
  std::vector<std::pair<Word, Index>> locals_;    ///< With the token where each one's scope ends.
  std::vector<std::pair<Word, Index>> imported_;  ///< With the namespace that each comes from.
  std::vector<Word> local_types_;
  std::vector<std::pair<Word, Indices>> local_aliases_;
  // What the name before the `::` at `qualifier_end_` may mean.
  Indices qualifier_;
  bool qualifier_is_type_ = false;
  Index qualifier_end_ = kNone;
};

}  // namespace

void find_uses(const Outline& outline, const Entity& entity, Range range, UseForm imported_as,
               UseListener& listener) {
  UseFinder(outline, entity, imported_as, listener).scan(range);
}

}  // namespace cubake::dropping
