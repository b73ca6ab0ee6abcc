#include "shortcut/precompiled_header/known_attributes.h"

#include "support/text.h"

namespace cubake {

bool is_known_attribute(std::string_view name) {
  if (name.size() > 4 && name.starts_with("__") && name.ends_with("__")) {
    name = name.substr(2, name.size() - 4);
  }
  // clang-format off
  return is_one_of(name, {
      // For symbols.
      "visibility", "abi_tag", "externally_visible", "used", "weak", "weakref", "copy",
      // For types.
      "aligned", "packed", "mode", "vector_size", "may_alias", "no_unique_address",
      "transparent_union", "flag_enum",
      // For the optimiser.
      "always_inline", "gnu_inline", "artificial", "noinline", "flatten", "hot", "cold", "likely",
      "unlikely", "const", "pure", "leaf", "nothrow", "noreturn", "returns_twice", "malloc",
      "alloc_size", "alloc_align", "assume_aligned", "nonnull", "returns_nonnull", "simd",
      "assume", "noclone",
      // For messages.
      "deprecated", "unavailable", "unused", "maybe_unused", "nodiscard", "warn_unused_result",
      "fallthrough", "format", "format_arg", "sentinel", "access", "nonstring", "warning", "error"});
  // clang-format on
}

}  // namespace cubake
