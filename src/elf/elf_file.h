#pragma once
// The one reader of ELF files: objects, shared libraries and programs, 64-bit and little-endian.
// It reads only the parts that it is asked for, because a library may take gigabytes.

#include <elf.h>

#include <cstdint>
#include <list>
#include <string>
#include <string_view>
#include <vector>

namespace cubake {

struct ElfSection {
  Elf64_Shdr header{};
  std::string_view name;
};

struct ElfSymbol {
  Elf64_Sym entry{};
  std::string_view name;
  size_t section = 0;  ///< An index into the sections; 0 if it is undefined, absolute or common.
};

/// The constructors and every call that reads throw Error if the file is malformed. A view that it
/// hands out points into the bytes that it was given, or else lives as long as the ElfFile.
class ElfFile {
 public:
  explicit ElfFile(std::string_view bytes);
  /// Reads from an open file, which must stay open. It throws Error once it would have read more
  /// than `read_limit` bytes in all, so that a damaged file cannot exhaust memory.
  ElfFile(int descriptor, std::uint64_t read_limit);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;

  const Elf64_Ehdr& header() const { return header_; }
  const std::vector<ElfSection>& sections() const { return sections_; }
  const ElfSection& section_at(std::uint64_t index) const;
  /// The first section of this type, such as SHT_DYNSYM, or null.
  const ElfSection* find_section(std::uint32_t type) const;

  std::string_view read(std::uint64_t offset, std::uint64_t size);
  /// Empty for a section that takes no room in the file.
  std::string_view read_section(const ElfSection& section);
  /// The entries of a SHT_SYMTAB or SHT_DYNSYM section, in the order of the file.
  std::vector<ElfSymbol> read_symbols(const ElfSection& table);

 private:
  void read_headers();

  std::string_view bytes_;
  int descriptor_ = -1;  ///< -1 if the whole file is in `bytes_`.
  std::uint64_t read_limit_ = 0;
  std::list<std::string> buffers_;  ///< What has been read from `descriptor_`.
  Elf64_Ehdr header_{};
  std::vector<ElfSection> sections_;
};

/// False also if the file cannot be read.
bool starts_like_elf(const std::string& path);

}  // namespace cubake
