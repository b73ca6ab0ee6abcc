#pragma once
// A whole object file, with each section's group and relocations attached to it. Every index in it
// is in range, and its views point into the bytes that it was read from.

#include <optional>

#include "elf/elf_file.h"

namespace cubake {

struct ObjectSection : ElfSection {
  std::string_view bytes;               ///< Empty if it takes no room in the file.
  std::optional<size_t> group_symbol;   ///< The symbol that names its COMDAT group.
  std::vector<Elf64_Rela> relocations;  ///< Those that apply to it, sorted by offset.
};

struct ObjectFile {
  Elf64_Ehdr header{};
  std::vector<ObjectSection> sections;
  std::vector<ElfSymbol> symbols;
};

/// Throws Error if `bytes` are not a well-formed relocatable ELF file.
ObjectFile read_object_file(std::string_view bytes);

}  // namespace cubake
