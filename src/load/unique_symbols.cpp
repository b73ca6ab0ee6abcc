#include "load/unique_symbols.h"

#include <elf.h>

#include <cstddef>
#include <cstring>
#include <optional>

namespace cubake::load {
namespace {

template <typename Part>
std::optional<Part> part_at(const std::string& bytes, size_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(Part)) return std::nullopt;
  Part part{};
  std::memcpy(&part, bytes.data() + offset, sizeof part);
  return part;
}

void weaken(std::string& library, const Elf64_Shdr& table) {
  for (size_t at = table.sh_offset; at - table.sh_offset < table.sh_size; at += sizeof(Elf64_Sym)) {
    const auto symbol = part_at<Elf64_Sym>(library, at);
    if (!symbol) return;
    if (ELF64_ST_BIND(symbol->st_info) != STB_GNU_UNIQUE) continue;
    library[at + offsetof(Elf64_Sym, st_info)] =
        static_cast<char>(ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol->st_info)));
  }
}

}  // namespace

std::string without_unique_symbols(std::string library) {
  const auto header = part_at<Elf64_Ehdr>(library, 0);
  if (!header || !library.starts_with(ELFMAG) || header->e_ident[EI_CLASS] != ELFCLASS64) {
    return library;
  }
  for (size_t i = 0; i < header->e_shnum; ++i) {
    const auto section = part_at<Elf64_Shdr>(library, header->e_shoff + (i * sizeof(Elf64_Shdr)));
    if (!section || section->sh_type != SHT_DYNSYM) continue;
    weaken(library, *section);
    break;
  }
  return library;
}

}  // namespace cubake::load
