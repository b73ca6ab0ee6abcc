#include "shortcut/late_fatbin/device_code.h"

#include <fmt/format.h>

#include "elf/checked_bytes.h"
#include "elf/elf_file.h"
#include "elf/replace_section.h"
#include "support/text.h"

namespace cubake::late_fatbin {
namespace {

constexpr std::uint64_t kPlaceholder = 0x0e6b61627563ba17;

/// Where the line after the `#endif` begins that closes the `#if` at `open`. A lambda in a kernel
/// has a section of its own. Nothing if the section has no end, or has another branch.
std::optional<size_t> end_of_section(std::string_view text, size_t open) {
  int depth = 0;
  for (size_t at = open; (at = text.find("\n#", at)) != std::string_view::npos; ++at) {
    const std::string_view line = text.substr(at + 1);
    if (line.starts_with("#el")) break;
    if (line.starts_with("#if")) ++depth;
    if (line.starts_with("#endif\n") && --depth == 0) return text.find('\n', at + 1) + 1;
  }
  return std::nullopt;
}

}  // namespace

// A body leaves its blank lines, unless the marker after it makes them needless.
std::string without_device_bodies(std::string_view host_text) {
  constexpr std::string_view kOpen = "\n#if 0\n# ";
  std::string result;
  result.reserve(host_text.size());
  size_t done = 0;
  for (size_t at = 0; (at = host_text.find(kOpen, at)) != std::string_view::npos; ++at) {
    const std::optional<size_t> end = end_of_section(host_text, at);
    if (!end) break;
    const size_t next = *end;
    const std::string_view line = host_text.substr(next, host_text.find('\n', next) - next);
    const size_t newlines = std::ranges::count(host_text.substr(at, next - at), '\n');
    result.append(host_text, done, at - done);
    result.append(line.starts_with("# ") && contains(line, "\"") ? 1 : newlines, '\n');
    done = next;
    at = next - 1;
  }
  return result.append(host_text, done);
}

std::string with_steady_names(std::string_view stub) {
  constexpr std::string_view kParameter = "void **";
  const size_t at =
      stub.find(kParameter, stub.rfind("static void __nv_cudaEntityRegisterCallback("));
  if (at == std::string_view::npos) return std::string(stub);
  const size_t begin = at + kParameter.size();
  const std::string name(stub.substr(begin, stub.find(')', begin) - begin));
  if (!name.starts_with("__T")) return std::string(stub);
  std::string function(stub.substr(begin + name.size()));
  for (const char* after : {",", ")"}) {
    function = replace_all(function, '(' + name + after, fmt::format("(__T0{}", after));
  }
  return fmt::format("{}__T0{}", stub.substr(0, begin), function);
}

std::optional<EmptiedFatbin> take_fatbin_out(std::string_view source, bool keeps_size) {
  constexpr std::string_view kData = "\".quad ";
  constexpr std::string_view kArray = "extern const unsigned long long fatbinData[";
  EmptiedFatbin result;
  for (const std::string_view line : split(source, '\n')) {
    if (!line.starts_with(kData)) {
      result.source +=
          line.starts_with(kArray) && !keeps_size ? std::string(kArray) + "1];" : std::string(line);
      result.source += '\n';
      continue;
    }
    if (result.bytes.empty()) result.source += fmt::format("{}{:#x}\\n\"\n", kData, kPlaceholder);
    if (!line.ends_with("\\n\"")) return std::nullopt;
    for (const std::string_view field :
         split(line.substr(0, line.size() - 3).substr(kData.size()), ',')) {
      const std::string_view number = trim(field);
      std::uint64_t value = 0;
      const char* end = number.data() + number.size();
      if (number.size() != 18 || !number.starts_with("0x") ||
          std::from_chars(&number[2], end, value, 16).ptr != end) {
        return std::nullopt;
      }
      result.bytes += bytes_of_struct(value);
    }
  }
  return result.bytes.empty() ? std::nullopt : std::optional(std::move(result));
}

std::string put_fatbin_in(std::string_view object, std::string_view bytes) {
  ElfFile file(object);
  for (size_t index = 0; index < file.sections().size(); ++index) {
    const ElfSection& section = file.section_at(index);
    if (is_one_of(section.name, {".nv_fatbin", "__nv_relfatbin"}) &&
        file.read_section(section) == bytes_of_struct(kPlaceholder)) {
      return with_section_replaced(object, index, bytes);
    }
  }
  throw Error("the object has no section for the fatbin alone");
}

}  // namespace cubake::late_fatbin
