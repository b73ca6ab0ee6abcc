#include "elf/replace_section.h"

#include <algorithm>
#include <numeric>

#include "elf/checked_bytes.h"
#include "elf/elf_file.h"

namespace cubake {
namespace {

void pad_to(std::string& bytes, std::uint64_t alignment) {
  constexpr std::uint64_t kLargestAlignment = 1U << 20U;
  if (alignment > kLargestAlignment) throw Error("a section has an unusual alignment");
  if (alignment > 1) bytes.append((alignment - bytes.size() % alignment) % alignment, '\0');
}

}  // namespace

std::string with_section_replaced(std::string_view object, size_t index, std::string_view bytes) {
  ElfFile file(object);
  const std::uint64_t start = file.section_at(index).header.sh_offset;
  Elf64_Ehdr header = file.header();
  if (header.e_type != ET_REL || start < sizeof header || start > object.size()) {
    throw Error("it is not an object file");
  }
  std::vector<ElfSection> sections = file.sections();
  std::vector<size_t> order(sections.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return sections[i].header.sh_offset; });

  std::string result(object.substr(0, start));
  for (auto next = std::ranges::find(order, index); next != order.end(); ++next) {
    const std::string_view content = *next == index ? bytes : file.read_section(sections[*next]);
    Elf64_Shdr& section = sections[*next].header;
    pad_to(result, section.sh_addralign);
    section.sh_offset = result.size();
    if (*next == index) section.sh_size = bytes.size();
    result += content;
  }
  pad_to(result, alignof(Elf64_Shdr));
  header.e_shoff = result.size();
  for (const ElfSection& section : sections) result += bytes_of_struct(section.header);
  return result.replace(0, sizeof header, bytes_of_struct(header));
}

}  // namespace cubake
