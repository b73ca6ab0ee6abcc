#include "elf/object_file.h"

#include <algorithm>

#include "elf/checked_bytes.h"

namespace cubake {
namespace {

ObjectSection& section_at(ObjectFile& object, std::uint64_t index) {
  return object.sections[checked_index(index, object.sections.size())];
}

void attach_group(const ObjectSection& group, ObjectFile& object) {
  const size_t signature = checked_index(group.header.sh_info, object.symbols.size());
  for (size_t at = sizeof(Elf64_Word); at < group.bytes.size(); at += sizeof(Elf64_Word)) {
    section_at(object, checked_word(group.bytes, at)).group_symbol = signature;
  }
}

void attach_relocations(const ObjectSection& table, ObjectFile& object) {
  auto& relocations = section_at(object, table.header.sh_info).relocations;
  for (const auto& entry : checked_entries<Elf64_Rela>(table.bytes)) {
    checked_index(ELF64_R_SYM(entry.r_info), object.symbols.size());
    relocations.push_back(entry);
  }
  std::stable_sort(relocations.begin(), relocations.end(),
                   [](const auto& a, const auto& b) { return a.r_offset < b.r_offset; });
}

}  // namespace

ObjectFile read_object_file(std::string_view bytes) {
  ElfFile file(bytes);
  if (file.header().e_type != ET_REL) throw Error("it is not an object file");
  ObjectFile object{file.header()};
  size_t total = 0;
  for (const ElfSection& section : file.sections()) {
    object.sections.push_back({section, file.read_section(section)});
    total += object.sections.back().bytes.size();
    if (total > bytes.size()) throw Error("its sections overlap");
  }
  if (const ElfSection* table = file.find_section(SHT_SYMTAB)) {
    object.symbols = file.read_symbols(*table);
  }
  for (const ObjectSection& section : object.sections) {
    if (section.header.sh_type == SHT_GROUP) attach_group(section, object);
    if (section.header.sh_type == SHT_RELA) attach_relocations(section, object);
  }
  return object;
}

}  // namespace cubake
