#pragma once
// A normal form of an object file: two objects that link to the same code have equal contents.

#include <map>
#include <string>
#include <string_view>

#include "support/text.h"

namespace cubake {

struct SectionContents {
  std::string attributes;
  std::string_view bytes;  ///< Empty where the section is a set of `records`.
  Words records;           ///< Sorted.
  Words relocations;
};

struct ObjectContents {
  std::string machine;
  std::map<std::string, SectionContents> sections;  ///< By name and group.
  Words symbols;                                    ///< Sorted.
};

/// Throws Error if `object` is not a well-formed object file. The result points into it.
ObjectContents contents_of(std::string_view object);

}  // namespace cubake
