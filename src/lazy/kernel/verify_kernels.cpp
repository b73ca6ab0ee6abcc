#include "lazy/kernel/verify_kernels.h"

#include <fmt/format.h>

#include "elf/elf_file.h"

namespace cubake::lazy {
namespace {

constexpr Seconds kLeastEffort = 60;
constexpr std::string_view kCompared = " were compared alone";

// A kernel's sections have its name at their end. `.nv.info` is left out, because it numbers the
// symbols of the whole file. So is the size of `.nv.shared`, which ptxas pads for other kernels;
// the layout of shared memory shows in the instructions.
std::map<std::string, std::string> parts_of_kernel(std::string_view cubin,
                                                   const std::string& name) {
  std::map<std::string, std::string> parts;
  ElfFile file(cubin);
  for (const ElfSection& section : file.sections()) {
    if (!section.name.ends_with('.' + name)) continue;
    const std::string kind(section.name.substr(0, section.name.size() - name.size() - 1));
    if (kind == ".text" || kind.starts_with(".nv.constant")) {
      parts[kind] = file.read_section(section);
    } else if (kind == ".nv.local" && section.header.sh_size != 0) {
      parts[kind] = std::to_string(section.header.sh_size);
    }
  }
  return parts;
}

}  // namespace

std::optional<std::string> first_difference_in_kernel(std::string_view whole,
                                                      std::string_view alone,
                                                      const std::string& name) {
  auto expected = parts_of_kernel(whole, name);
  auto found = parts_of_kernel(alone, name);
  if (!expected.contains(".text")) return "the whole file lacks it";
  for (const auto& parts : {expected, found}) {
    for (const auto& [kind, content] : parts) {
      if (expected[kind] != found[kind]) return fmt::format("its section {} differs", kind);
    }
  }
  return std::nullopt;
}

StepResult verify_kernels(const Recipe& recipe, DeviceCompile& whole, DeviceCompile& alone) {
  whole.compile_whole_file();
  const std::string expected = whole.cubin();
  const Seconds effort = std::max(kLeastEffort, whole.total().outcome.usage.cpu);
  std::vector<Kernel> kernels = recipe.kernels;
  std::ranges::sort(kernels, {}, &Kernel::instance);

  StepResult result;
  size_t compared = 0;
  size_t from_whole_file = 0;
  for (const Kernel& kernel : kernels) {
    if (alone.total().outcome.usage.cpu > effort) break;
    if (alone.compile_alone(kernel)) {
      ++from_whole_file;
      continue;
    }
    ++compared;
    if (const auto difference = first_difference_in_kernel(expected, alone.cubin(), kernel.name)) {
      result.outcome.status = {1};
      result.outcome.err +=
          fmt::format("{}: error: cubake --verify: the kernel {}, compiled alone: {}\n",
                      printable(recipe.source), printable(kernel.name), *difference);
    }
  }
  result.outcome.usage = whole.total().outcome.usage;
  add_usage(result.outcome.usage, alone.total().outcome.usage);
  result.note =
      fmt::format("of {}, {}{} and {} come from the whole file", counted(kernels.size(), "kernel"),
                  compared, kCompared, from_whole_file);
  return result;
}

std::optional<size_t> count_compared(std::string_view note) {
  const size_t end = note.find(kCompared);
  if (end == note.npos) return std::nullopt;
  note = note.substr(0, end);
  return parse_number<size_t>(note.substr(note.rfind(' ') + 1));
}

}  // namespace cubake::lazy
