#include "verify/contents.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "elf/checked_bytes.h"
#include "elf/object_file.h"

namespace cubake {
namespace {

constexpr std::uint32_t kAddressSignificance = 0x6fff4c03;  // clang's .llvm_addrsig

// "tmpxft_00001f2e_00000000-6_kernel.cudafe1.cpp" is "kernel.cudafe1.cpp" under --keep.
std::string without_temporary_names(std::string_view name) {
  constexpr std::string_view kStart = "tmpxft_";
  constexpr size_t kFixedPart = kStart.size() + sizeof("00001f2e_00000000-") - 1;
  constexpr std::string_view kInitialiser = "_GLOBAL__sub_I_";
  if (const size_t at = name.find(kInitialiser); at != std::string_view::npos) {
    return std::string(name.substr(0, at + kInitialiser.size()));
  }
  const size_t start = name.find(kStart);
  if (start == std::string_view::npos) return std::string(name);
  const size_t end = name.find_first_not_of("0123456789", start + kFixedPart);
  if (end == std::string_view::npos || name[end] != '_') return std::string(name);
  return std::string(name.substr(0, start)).append(name.substr(end + 1));
}

// Compilers number their own local names, as in "CSWTCH.1234" and "f.constprop.0".
std::string without_label_numbers(std::string_view name) {
  std::string result;
  for (const char c : name) {
    if (!result.ends_with('.') || std::isdigit(static_cast<unsigned char>(c)) == 0) result += c;
  }
  return result;
}

bool is_compared(const ObjectSection& section) {
  switch (section.header.sh_type) {
    case SHT_NULL:
    case SHT_SYMTAB:
    case SHT_SYMTAB_SHNDX:
    case SHT_STRTAB:
    case SHT_RELA:
    case SHT_GROUP:
      return false;  // These tables are compared through the sections and symbols they describe.
    default:
      return (section.header.sh_flags & SHF_ALLOC) != 0 ||
             !starts_with_any(section.name, {".debug_", ".zdebug_"});
  }
}

bool is_mergeable(const ObjectSection& section) {
  return (section.header.sh_flags & SHF_MERGE) != 0 && section.header.sh_entsize != 0 &&
         section.relocations.empty();
}

// The constant at `offset` of a mergeable section, with its terminator if it is a string.
std::string_view constant_at(const ObjectSection& section, std::uint64_t offset) {
  const std::uint64_t unit = section.header.sh_entsize;
  if ((section.header.sh_flags & SHF_STRINGS) == 0) {
    return checked_part(section.bytes, offset, unit - offset % unit);
  }
  std::uint64_t end = offset;
  while (checked_part(section.bytes, end, unit).find_first_not_of('\0') != std::string_view::npos) {
    end += unit;
  }
  return section.bytes.substr(offset, end + unit - offset);
}

class ContentsReader {
 public:
  explicit ContentsReader(std::string_view object) : file_(read_object_file(object)) {
    std::map<std::string, int> seen;
    for (const ObjectSection& section : file_.sections) {
      std::string key = contains(section.name, ".CSWTCH.") ? without_label_numbers(section.name)
                                                           : without_temporary_names(section.name);
      if (section.group_symbol) {
        const std::string_view signature = file_.symbols[*section.group_symbol].name;
        key += section.name.ends_with(signature) ? " (COMDAT)"
                                                 : fmt::format(" (COMDAT {})", signature);
      }
      if (const int earlier = seen[key]++; earlier > 0) key += fmt::format(" #{}", earlier + 1);
      keys_.push_back(std::move(key));
    }
  }

  ObjectContents read() const {
    ObjectContents contents;
    contents.machine = fmt::format("{} {:#x}", file_.header.e_machine, file_.header.e_flags);
    for (size_t i = 0; i < file_.sections.size(); ++i) {
      if (is_compared(file_.sections[i])) contents.sections[keys_[i]] = describe(file_.sections[i]);
    }
    for (const ElfSymbol& symbol : file_.symbols) {
      if (ELF64_ST_TYPE(symbol.entry.st_info) == STT_SECTION) continue;
      if (is_local(symbol) && symbol.name.starts_with(".L")) continue;
      if (is_local(symbol) && symbol.section != 0 && !is_compared(file_.sections[symbol.section])) {
        continue;
      }
      contents.symbols.push_back(describe(symbol));
    }
    std::sort(contents.symbols.begin(), contents.symbols.end());
    return contents;
  }

 private:
  static bool is_local(const ElfSymbol& symbol) {
    return ELF64_ST_BIND(symbol.entry.st_info) == STB_LOCAL;
  }

  std::string place(size_t section, std::uint64_t offset) const {
    if (!is_mergeable(file_.sections[section]))
      return fmt::format("{}+{:#x}", keys_[section], offset);
    return fmt::format("\"{}\" in {}", constant_at(file_.sections[section], offset),
                       keys_[section]);
  }

  std::string describe(const ElfSymbol& symbol) const {
    const Elf64_Sym& entry = symbol.entry;
    std::string name = without_temporary_names(symbol.name);
    if (is_local(symbol) && ELF64_ST_TYPE(entry.st_info) != STT_FILE) {
      name = without_label_numbers(name);
    }
    return fmt::format("{} (kind {:#x}, visibility {}, {} bytes, {})", name, entry.st_info,
                       entry.st_other, entry.st_size,
                       symbol.section != 0
                           ? "at " + place(symbol.section, entry.st_value)
                           : fmt::format("index {:#x}, value {}", entry.st_shndx, entry.st_value));
  }

  // A local target is described by its section and offset, since assemblers make up its name.
  std::string describe(const Elf64_Rela& relocation, std::uint64_t base) const {
    const ElfSymbol& symbol = file_.symbols[ELF64_R_SYM(relocation.r_info)];
    std::string target(symbol.name);
    std::int64_t addend = relocation.r_addend;
    if (is_local(symbol) && symbol.section != 0) {
      std::uint64_t offset = symbol.entry.st_value;
      if (ELF64_ST_TYPE(symbol.entry.st_info) == STT_SECTION ||
          !is_mergeable(file_.sections[symbol.section])) {
        offset += static_cast<std::uint64_t>(addend);
        addend = 0;
      }
      target = place(symbol.section, offset);
    }
    return fmt::format("{}{:+} (type {}, at {:#x})", target, addend,
                       ELF64_R_TYPE(relocation.r_info), relocation.r_offset - base);
  }

  SectionContents describe(const ObjectSection& section) const {
    const Elf64_Shdr& header = section.header;
    SectionContents contents;
    contents.attributes = fmt::format("type {:#x}, flags {:#x}, alignment {}", header.sh_type,
                                      header.sh_flags, header.sh_addralign);
    if (header.sh_type == SHT_NOBITS)
      contents.attributes += fmt::format(", size {}", header.sh_size);
    if (is_mergeable(section)) {
      contents.records = constants(section);
    } else if (section.name == ".eh_frame") {
      contents.records = unwind_records(section);
    } else if (header.sh_type == kAddressSignificance) {
      contents.records = listed_symbols(section);
    } else {
      contents.bytes = section.bytes;
      for (const auto& entry : section.relocations)
        contents.relocations.push_back(describe(entry, 0));
    }
    std::sort(contents.records.begin(), contents.records.end());
    return contents;
  }

  static Words constants(const ObjectSection& section) {
    const bool strings = (section.header.sh_flags & SHF_STRINGS) != 0;
    Words records;
    for (size_t offset = 0; offset < section.bytes.size();) {
      const std::string_view constant = constant_at(section, offset);
      // Padding looks like empty strings. A real one is compared where it is referred to.
      if (!strings || constant.size() > section.header.sh_entsize) records.emplace_back(constant);
      offset += constant.size();
    }
    return records;
  }

  // One record for each function: the common entry (CIE) that it refers to, then its own (FDE).
  Words unwind_records(const ObjectSection& section) const {
    constexpr size_t kWord = sizeof(Elf64_Word);
    std::map<std::uint64_t, std::string> common;
    Words records;
    auto relocation = section.relocations.begin();
    for (size_t offset = 0; offset < section.bytes.size();) {
      const std::string_view whole =
          checked_part(section.bytes, offset + kWord, checked_word(section.bytes, offset));
      const size_t end = offset + kWord + whole.size();
      if (!whole.empty()) {
        const std::uint32_t back = checked_word(whole, 0);
        std::string record(whole.substr(kWord));
        record.erase(record.find_last_not_of('\0') + 1);  // Padding.
        for (; relocation != section.relocations.end() && relocation->r_offset < end;
             ++relocation) {
          record += describe(*relocation, offset);
        }
        if (back == 0) {
          common[offset] = std::move(record);
        } else {
          records.push_back(common[offset + kWord - back] + record);
        }
      }
      offset = end;
    }
    return records;
  }

  // The section is a list of symbol indexes in the ULEB128 encoding.
  Words listed_symbols(const ObjectSection& section) const {
    Words records;
    std::uint64_t index = 0;
    unsigned shift = 0;
    for (const char c : section.bytes) {
      const auto byte = static_cast<unsigned char>(c);
      index |= std::uint64_t{byte & 0x7FU} << (shift % 64);
      shift += 7;
      if (byte >= 0x80) continue;
      records.push_back(
          index < file_.symbols.size()
              ? without_label_numbers(without_temporary_names(file_.symbols[index].name))
              : std::to_string(index));
      index = shift = 0;
    }
    return records;
  }

  ObjectFile file_;
  Words keys_;  ///< For each section, the name under which it is compared.
};

}  // namespace

ObjectContents contents_of(std::string_view object) { return ContentsReader(object).read(); }

}  // namespace cubake
