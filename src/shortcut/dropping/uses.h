#pragma once
// Every way in which the names in a piece of text may be looked up.

#include <cstdint>
#include <vector>

#include "shortcut/dropping/outline.h"

namespace cubake::dropping {

/// A lookup whose scope depends on types, and so is known only by its name.
enum class LookupScope : std::uint8_t {
  kMember,     ///< In any class.
  kArgument,   ///< Among the functions of any namespace.
  kOverrider,  ///< Among the functions of any class that has a base.
  kSuffix,     ///< Among the literal operators of any namespace.
  kAnywhere,
};
constexpr size_t kReaches = 5;

/// How a name is used, from the form that admits the fewest overloads to the one that admits all.
enum class UseForm : std::uint8_t {
  kEmptyCall,
  kCall,               ///< No argument is a braced list.
  kCallWithArguments,  ///< Likewise, with explicit template arguments.
  kAny,
};

class UseListener {
 public:
  virtual ~UseListener() = default;
  virtual void use_group(Index group, UseForm form) = 0;
  virtual void use_name(Word name, LookupScope lookup_scope, UseForm form) = 0;
  /// A using-declaration needs the name to exist.
  virtual void use_first_of(Index group) = 0;
};

/// Reports all the lookups of the names in `range`, a part of `entity`, and perhaps more. Throws
/// Error on a coroutine, whose lookups are not in its text.
/// `imported_as` is how the name that a using-declaration brings in is used.
void find_uses(const Outline& outline, const Entity& entity, Range range, UseForm imported_as,
               UseListener& listener);

}  // namespace cubake::dropping
