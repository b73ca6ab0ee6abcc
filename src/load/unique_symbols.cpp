#include "load/unique_symbols.h"

#include <cstddef>

#include "elf/elf_file.h"
#include "support/error.h"

namespace cubake::load {

std::string without_unique_symbols(std::string library) {
  try {
    ElfFile file(library);
    const ElfSection* table = file.find_section(SHT_DYNSYM);
    if (table == nullptr) return library;
    size_t offset = table->header.sh_offset;
    for (const ElfSymbol& symbol : file.read_symbols(*table)) {
      if (ELF64_ST_BIND(symbol.entry.st_info) == STB_GNU_UNIQUE) {
        library[offset + offsetof(Elf64_Sym, st_info)] =
            static_cast<char>(ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol.entry.st_info)));
      }
      offset += sizeof(Elf64_Sym);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the loader reports a damaged library.
  }
  return library;
}

}  // namespace cubake::load
