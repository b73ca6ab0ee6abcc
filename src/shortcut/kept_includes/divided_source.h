#pragma once
// A source, divided into a head that has all of its includes and no code, and the rest.

#include <optional>
#include <string_view>

namespace cubake::kept_includes {

struct DividedSource {
  std::string_view head;  ///< Whole lines, with no `#if` left open.
  std::string_view rest;
  bool may_look_beside = false;  ///< It has a quoted include, or a condition that may ask for one.
};

/// Nothing if an include follows code, or if the rest may need more than the head's macros.
std::optional<DividedSource> divide_source(std::string_view text);

}  // namespace cubake::kept_includes
