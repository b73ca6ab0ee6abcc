#include "compiler/random_names.h"

#include <fmt/format.h>

#include <random>

#include "elf/object_file.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace cubake {
namespace {

// An entry is a name, a COMDAT group, and 14 bytes of which the first is 0 for such a definition.
bool has_strong_definition(std::string_view lto_symbols) {
  constexpr size_t kFixedBytes = 14;
  while (true) {
    const size_t group = lto_symbols.find('\0') + 1;
    const size_t kind = lto_symbols.find('\0', group) + 1;
    if (kind <= group || kind + kFixedBytes > lto_symbols.size()) return false;
    if (lto_symbols[kind] == 0 && kind == group + 1) return true;
    lto_symbols.remove_prefix(kind + kFixedBytes);
  }
}

}  // namespace

std::string fresh_seed() { return fmt::format("{:#x}", std::random_device()()); }

bool must_be_unique(std::string_view object, std::string_view random_name) {
  constexpr std::string_view kLtoSymbols = ".gnu.lto_.symtab";
  if (random_name.empty() && !contains(object, kLtoSymbols)) return false;
  try {
    const ObjectFile file = read_object_file(object);
    for (const ObjectSection& section : file.sections) {
      // With a strong definition, the objects of two runs clash too.
      if (section.name.starts_with(kLtoSymbols)) return !has_strong_definition(section.bytes);
    }
    // The names of types count as well, since `typeid` compares them as text.
    return !random_name.empty() && std::ranges::any_of(file.symbols, [&](const ElfSymbol& symbol) {
      return contains(symbol.name, random_name) &&
             (ELF64_ST_BIND(symbol.entry.st_info) != STB_LOCAL || symbol.name.starts_with("_ZTS"));
    });
  } catch (const Error&) {
    return true;
  }
}

}  // namespace cubake
