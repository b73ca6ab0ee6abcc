#include "report/kernels.h"

#include <fmt/format.h>

#include <map>
#include <tuple>

#include "support/files.h"
#include "support/terminal.h"

namespace cubake {
namespace {

// The folder is left out, since pip and inline sources have another one each time.
std::string identity_of_kernel(const KernelRecord& kernel) {
  return fmt::format("{} {} {}", base_name(kernel.source), kernel.now.target, kernel.now.name);
}

bool has_changed(const KernelRecord& kernel) {
  return !kernel.before.empty() && kernel.before.front() != kernel.now;
}

// Without the return type and the parameters, which seldom tell two kernels apart.
std::string shown_name(std::string_view name) {
  constexpr size_t kWidest = 100;
  std::string text = replace_all(name, "(anonymous namespace)::", "");
  if (text.starts_with("void ")) text.erase(0, text.find(' ') + 1);
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    depth += text[at] == '<' ? 1 : text[at] == '>' ? -1 : 0;
    if (depth == 0 && text[at] == '(') text.resize(at);
  }
  return cut_to_width(text, kWidest);
}

}  // namespace

void compare_kernels(BuildRecord& record, const BuildRecord& last) {
  std::map<std::string, KernelRecord*> present;
  for (KernelRecord& kernel : record.kernels) present.emplace(identity_of_kernel(kernel), &kernel);
  for (const auto* list : {&last.kernels, &last.earlier_kernels}) {
    for (const KernelRecord& old : *list) {
      const auto same = present.find(identity_of_kernel(old));
      if (same == present.end()) {
        if (record.earlier_kernels.size() < kMostKernels)
          record.earlier_kernels.push_back({old.source, old.now});
      } else if (same->second->before.empty()) {
        same->second->before = {old.now};
      }
    }
  }
}

Table kernel_table(const BuildRecord& record) {
  std::vector<const KernelRecord*> kernels;
  kernels.reserve(record.kernels.size());
  for (const KernelRecord& kernel : record.kernels) kernels.push_back(&kernel);
  std::ranges::stable_sort(kernels, std::greater(), [](const KernelRecord* kernel) {
    return std::tuple(has_changed(*kernel), kernel->now.spills, kernel->now.registers);
  });
  Table table{"Kernels",
              {{"kernel"},
               {"target"},
               {"registers", true},
               {"spills", true},
               {"stack bytes", true},
               {"shared bytes", true}}};
  for (const KernelRecord* kernel : kernels) {
    Words& row = table.rows.emplace_back(Words{shown_name(kernel->now.name), kernel->now.target});
    for (const auto figure : {&KernelResources::registers, &KernelResources::spills,
                              &KernelResources::stack, &KernelResources::shared}) {
      const std::uint32_t now = kernel->now.*figure;
      const std::uint32_t before = kernel->before.empty() ? now : kernel->before.front().*figure;
      row.push_back(before == now ? std::to_string(now) : fmt::format("{} (was {})", now, before));
    }
  }
  return table;
}

}  // namespace cubake
