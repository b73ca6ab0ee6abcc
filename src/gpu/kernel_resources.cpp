#include "gpu/kernel_resources.h"

#include <map>

#include "cache/fields.h"
#include "elf/checked_bytes.h"
#include "elf/elf_file.h"
#include "gpu/kernel_names.h"
#include "support/text.h"

namespace cubake {
namespace {

constexpr size_t kLongestName = 1000;
constexpr unsigned kIsKernel = 0x10;  // In a symbol's `st_other`.

// The attributes in the sections named `.nv.info`.
constexpr std::uint8_t kFrameSize = 0x11;
constexpr std::uint8_t kRegisterCount = 0x2f;
constexpr std::uint8_t kAnnotations = 0x55;

/// Visits those that have a payload: a format byte, the attribute, a size and that many bytes.
template <typename Visit>
void for_each_attribute(std::string_view bytes, const Visit& visit) {
  constexpr std::uint8_t kHasPayload = 4;
  for (size_t at = 0; at + 4 <= bytes.size(); at += 4) {
    if (bytes[at] != kHasPayload) continue;
    const auto size = checked_entry<std::uint16_t>(bytes, at + 2);
    visit(static_cast<std::uint8_t>(bytes[at + 1]), checked_part(bytes, at + 4, size));
    at += size;
  }
}

// Each annotation of this kind is followed by the place of one instruction.
std::uint32_t count_spills(std::string_view annotations) {
  constexpr std::uint32_t kSpillOrRefill = 1;
  std::uint32_t count = 0;
  while (size_t{8} * count < annotations.size() &&
         checked_word(annotations, size_t{8} * count) == kSpillOrRefill)
    ++count;
  return count;
}

// From sm_90 on, the section begins with a kilobyte that the system takes for itself.
std::uint32_t own_shared_memory(std::uint64_t size, std::string_view target) {
  constexpr std::uint64_t kReserved = 1024;
  const size_t end = target.find_last_of("0123456789") + 1;
  const size_t begin = std::min(target.find('_') + 1, end);
  const bool has_reserve = parse_number<unsigned>(target.substr(begin, end - begin)) >= 90U;
  return has_reserve && size >= kReserved ? size - kReserved : size;
}

}  // namespace

std::vector<KernelResources> read_kernel_resources(std::string_view cubin,
                                                   const std::string& target) {
  ElfFile file(cubin);
  const ElfSection* table = file.find_section(SHT_SYMTAB);
  if (table == nullptr) return {};
  const std::vector<ElfSymbol> symbols = file.read_symbols(*table);
  std::map<std::string_view, KernelResources> functions;
  for (const ElfSection& section : file.sections()) {
    constexpr std::string_view kInfo = ".nv.info.", kShared = ".nv.shared.";
    if (section.name == ".nv.info") {
      for_each_attribute(
          file.read_section(section), [&](std::uint8_t kind, std::string_view value) {
            if (kind != kFrameSize && kind != kRegisterCount) return;
            KernelResources& function =
                functions[symbols[checked_index(checked_word(value, 0), symbols.size())].name];
            (kind == kFrameSize ? function.stack : function.registers) = checked_word(value, 4);
          });
    } else if (section.name.starts_with(kInfo)) {
      for_each_attribute(
          file.read_section(section), [&](std::uint8_t kind, std::string_view value) {
            if (kind == kAnnotations)
              functions[section.name.substr(kInfo.size())].spills += count_spills(value);
          });
    } else if (section.name.starts_with(kShared)) {
      functions[section.name.substr(kShared.size())].shared =
          own_shared_memory(section.header.sh_size, target);
    }
  }
  std::vector<KernelResources> kernels;
  for (const ElfSymbol& symbol : symbols) {
    if (ELF64_ST_TYPE(symbol.entry.st_info) != STT_FUNC || (symbol.entry.st_other & kIsKernel) == 0)
      continue;
    KernelResources& kernel = kernels.emplace_back(functions[symbol.name]);
    kernel.name = demangled(std::string(symbol.name)).substr(0, kLongestName);
    kernel.target = target;
  }
  return kernels;
}

std::string encode_kernels(const std::vector<KernelResources>& kernels) {
  std::string bytes;
  for (const KernelResources& kernel : kernels) {
    append_field(bytes, kernel.name);
    append_field(bytes, kernel.target);
    for (const std::uint32_t number :
         {kernel.registers, kernel.spills, kernel.stack, kernel.shared}) {
      append_field(bytes, std::to_string(number));
    }
  }
  return bytes;
}

std::vector<KernelResources> decode_kernels(std::string_view bytes) {
  constexpr size_t kFields = 6;
  const std::vector<std::string_view> fields = read_fields(bytes, kFields);
  const auto number = [&](size_t at) {
    return parse_number<std::uint32_t>(fields[at]).value_or(0);
  };
  std::vector<KernelResources> kernels;
  for (size_t i = 0; i < fields.size(); i += kFields) {
    kernels.push_back({std::string(fields[i]), std::string(fields[i + 1]), number(i + 2),
                       number(i + 3), number(i + 4), number(i + 5)});
  }
  return kernels;
}

}  // namespace cubake
