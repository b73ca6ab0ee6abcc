#include "elf/elf_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "elf/checked_bytes.h"
#include "support/fd.h"

namespace cubake {
namespace {

std::string_view name_at(std::string_view table, std::uint64_t offset) {
  const size_t end = table.find('\0', offset);
  if (end == std::string_view::npos) throw Error("a name in it has no end");
  return table.substr(offset, end - offset);
}

}  // namespace

ElfFile::ElfFile(std::string_view bytes) : bytes_(bytes) { read_headers(); }

ElfFile::ElfFile(int descriptor, std::uint64_t read_limit)
    : descriptor_(descriptor), read_limit_(read_limit) {
  read_headers();
}

void ElfFile::read_headers() {
  if (read(0, SELFMAG) != ELFMAG) throw Error("it is not an ELF file");
  header_ = checked_entry<Elf64_Ehdr>(read(0, sizeof header_));
  if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB) {
    throw Error("it is not a 64-bit little-endian ELF file");
  }
  if (header_.e_shoff == 0) throw Error("it has no table of sections");
  // Numbers that are too large for the file's header are stored in the first section's header.
  const auto first = checked_entry<Elf64_Shdr>(read(header_.e_shoff, sizeof(Elf64_Shdr)));
  const std::uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : first.sh_size;
  const std::uint64_t names = header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : first.sh_link;

  const size_t table_size = checked_index(count, UINT32_MAX) * sizeof(Elf64_Shdr);
  for (const auto& entry : checked_entries<Elf64_Shdr>(read(header_.e_shoff, table_size))) {
    sections_.push_back({entry});
  }
  const std::string_view table = read_section(section_at(names));
  for (ElfSection& section : sections_) section.name = name_at(table, section.header.sh_name);
}

const ElfSection& ElfFile::section_at(std::uint64_t index) const {
  return sections_[checked_index(index, sections_.size())];
}

const ElfSection* ElfFile::find_section(std::uint32_t type) const {
  for (const ElfSection& section : sections_) {
    if (section.header.sh_type == type) return &section;
  }
  return nullptr;
}

std::string_view ElfFile::read(std::uint64_t offset, std::uint64_t size) {
  if (descriptor_ < 0) return checked_part(bytes_, offset, size);
  // The file is not mapped, since a linker that rewrote it meanwhile would crash this process.
  if (size > read_limit_) throw Error("the parts to be read from it are too large");
  read_limit_ -= size;
  std::string& buffer = buffers_.emplace_back(size, '\0');
  const ssize_t count = ::pread(descriptor_, buffer.data(), size, static_cast<off_t>(offset));
  if (count != static_cast<ssize_t>(size)) throw Error("it is cut short");
  return buffer;
}

std::string_view ElfFile::read_section(const ElfSection& section) {
  const Elf64_Shdr& header = section.header;
  if (header.sh_type == SHT_NOBITS || header.sh_type == SHT_NULL) return {};
  return read(header.sh_offset, header.sh_size);
}

std::vector<ElfSymbol> ElfFile::read_symbols(const ElfSection& table) {
  const std::string_view names = read_section(section_at(table.header.sh_link));
  // Section indexes that do not fit into a symbol's 16 bits are in a table of their own.
  const ElfSection* overflow =
      table.header.sh_type == SHT_SYMTAB ? find_section(SHT_SYMTAB_SHNDX) : nullptr;
  const std::string_view large_indexes = overflow != nullptr ? read_section(*overflow) : "";
  std::vector<ElfSymbol> symbols;
  for (const auto& entry : checked_entries<Elf64_Sym>(read_section(table))) {
    size_t section = entry.st_shndx < SHN_LORESERVE ? entry.st_shndx : 0;
    if (entry.st_shndx == SHN_XINDEX && overflow != nullptr) {
      section = checked_word(large_indexes, symbols.size() * sizeof(Elf64_Word));
    }
    symbols.push_back(
        {entry, name_at(names, entry.st_name), checked_index(section, sections_.size())});
  }
  return symbols;
}

bool starts_like_elf(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string magic(SELFMAG, '\0');
  return ::read(file.get(), magic.data(), magic.size()) == SELFMAG && magic == ELFMAG;
}

}  // namespace cubake
