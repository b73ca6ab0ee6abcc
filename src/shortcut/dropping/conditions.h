#pragma once
// Declarations that nothing has to name, such as operators and specializations, and the classes
// without which they cannot be chosen.

#include <optional>
#include <vector>

#include "shortcut/dropping/outline.h"

namespace cubake::dropping {

/// Each item stands for one type, as the groups among which its class is declared.
using Types = std::vector<Indices>;

struct Conditions {
  /// The entity cannot be chosen unless all of these exist.
  Types required;
  /// As an argument can have no other type, it cannot be called without these.
  Types for_any_call;
  Types for_deducing_call;  ///< Likewise, if the call has no template arguments.
  bool needs_argument = false;
};

class ConditionFinder {
 public:
  explicit ConditionFinder(const Outline& outline);

  Conditions of(const Entity& entity) const;

 private:
  struct Type {
    Indices groups;
    Range arguments;  ///< Empty if they go to an alias template, which may ignore them.
    bool takes_arguments = true;
    bool is_pointer = false;  ///< Perhaps, through an alias.
    Index end = 0;
  };

  std::optional<Type> resolve(Index at, const Entity& context, size_t depth = 0) const;
  bool resolve_group(Index group, size_t depth, Type& type) const;
  bool is_template_parameter(Word name, const Entity& entity) const;
  void add_arguments(Range arguments, const Entity& context, size_t depth, Types& types) const;
  void add_parameters(const Entity& function, Conditions& conditions) const;
  bool needs_argument(const Entity& member) const;
  bool converts_implicitly(const Indices& groups) const;
  bool is_converting_constructor(const Entity& member, Word class_name) const;

  const Outline& outline_;
  const Tokens& tokens_;
  std::vector<bool> is_member_name_;
  bool arguments_are_named_ = true;
  mutable Indices resolving_;  ///< The aliases that `resolve` is in the middle of.
};

}  // namespace cubake::dropping
