#include "cache/digest_scope.h"

#include "elf/elf_file.h"
#include "support/error.h"
#include "support/text.h"
#include "support/units.h"

namespace cubake {
namespace {

constexpr Bytes kLargestInterface = 256 * kMiB;

bool is_read_by_linkers(const Elf64_Shdr& section, std::string_view name) {
  if (section.sh_type == SHT_PROGBITS) return name.starts_with(".gnu.warning");
  if (section.sh_type == SHT_STRTAB) return (section.sh_flags & SHF_ALLOC) != 0;
  return section.sh_type != SHT_NOBITS && section.sh_type != SHT_RELA &&
         section.sh_type != SHT_SYMTAB;
}

// Whether the line is blank or a comment that can have no effect. It must not be able to end a
// string or a comment that began earlier, or to cause a warning.
bool is_inert_line(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  const bool is_plain = std::all_of(line.begin(), line.end(), [](char letter) {
    return letter == '\t' || (letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\');
  });
  line = trim(line);
  if (!is_plain || contains(line, "??")) return false;
  if (line.size() >= 4 && line.starts_with("/*") && line.ends_with("*/")) {
    line = line.substr(2, line.size() - 3);
  } else if (!line.empty() && !line.starts_with("//")) {
    return false;
  }
  return !contains(line, "*/") && !contains(line, "/*");
}

}  // namespace

std::optional<Digest> digest_of_interface(int file) try {
  ElfFile library(file, kLargestInterface);
  const Elf64_Ehdr& header = library.header();
  // The digest relies on the header's count of sections, which is 0 if there are very many.
  if (header.e_type != ET_DYN || header.e_shstrndx >= header.e_shnum) return std::nullopt;

  Hasher hasher;
  hasher.add_field(library.read(0, sizeof header));
  hasher.add_field(library.read(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)));
  hasher.add_field(library.read(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)));
  hasher.add_field(library.read_section(library.section_at(header.e_shstrndx)));
  for (const ElfSection& section : library.sections()) {
    if (is_read_by_linkers(section.header, section.name)) {
      hasher.add_field(library.read_section(section));
    }
  }
  return hasher.finish();
} catch (const Error&) {
  return std::nullopt;
}

std::string_view without_closing_comments(std::string_view source) {
  std::string_view code = source;
  while (code.size() > 1 && code.back() == '\n') {
    const size_t start = code.rfind('\n', code.size() - 2) + 1;
    if (start == 0 || !is_inert_line(code.substr(start, code.size() - 1 - start))) break;
    code = code.substr(0, start);
  }
  const size_t opened = code.rfind("/*");
  const bool is_continued = trim(code).ends_with('\\') || trim(code).ends_with("?\?/") ||
                            (opened != code.npos && code.find("*/", opened + 2) == code.npos);
  const std::string lower = to_lower(code);
  const bool may_embed_itself = contains(lower, "incbin") || contains(lower, "embed __file__");
  return is_continued || may_embed_itself ? source : code;
}

}  // namespace cubake
