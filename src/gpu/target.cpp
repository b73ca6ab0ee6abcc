#include "gpu/target.h"

#include <fmt/format.h>

#include <set>

#include "support/error.h"
#include "support/text.h"

namespace cubake {
namespace {

constexpr Gpu kOldestGpu = 30;
constexpr size_t kLongestQuotedItem = 40;

// torch's names.
constexpr std::pair<std::string_view, std::string_view> kGenerations[] = {
    {"kepler", "35"},
    {"kepler+tesla", "37"},
    {"maxwell", "50 52"},
    {"maxwell+tegra", "53"},
    {"pascal", "60 61"},
    {"volta", "70"},
    {"volta+tegra", "72"},
    {"turing", "75"},
    {"ampere", "80 86"},
    {"ampere+tegra", "87"},
    {"ada", "89"},
    {"hopper", "90"},
    {"blackwell", "100 103 120 121"},
    {"blackwell+tegra", "110"},
};

// The item's targets as nvcc spells them, if it is well formed.
std::string in_nvcc_spelling(std::string_view item) {
  for (const auto& [name, numbers] : kGenerations) {
    if (item == name) return std::string(numbers);
  }
  for (const std::string_view prefix : {"sm_", "sm", "compute_"}) {
    if (item.starts_with(prefix)) return std::string(item.substr(prefix.size()));
  }
  const size_t dot = item.find('.');
  const bool has_one_minor_digit = dot != item.npos && item.find_last_not_of("af") == dot + 1;
  return has_one_minor_digit ? std::string(item).erase(dot, 1) : std::string(item);
}

Error not_a_target(std::string_view item) {
  return Error(fmt::format("'{}' is not a GPU target such as 8.6, 9.0a, sm_90 or Ampere",
                           printable(item.substr(0, kLongestQuotedItem))));
}

}  // namespace

std::optional<Target> parse_nvcc_target(std::string_view text) {
  Target target;
  if (text.ends_with('a') || text.ends_with('f')) {
    target.suffix = text.back();
    text.remove_suffix(1);
  }
  target.number = parse_number<Gpu>(text).value_or(0);
  if (target.number < kOldestGpu || text.size() > 3 || text.starts_with('0')) return std::nullopt;
  return target;
}

std::string nvcc_spelling(Target target) {
  return std::to_string(target.number).append(target.suffix != 0 ? 1 : 0, target.suffix);
}

std::vector<ListedTarget> parse_target_list(std::string_view text) {
  std::set<ListedTarget> list;
  for (const std::string_view typed : split_fields(text, " \t\r\n,;")) {
    std::string item = to_lower(typed);
    const bool ptx = item.ends_with("+ptx");
    if (ptx) item.resize(item.rfind('+'));
    const std::string numbers = in_nvcc_spelling(item);
    for (const std::string_view number : split(numbers, ' ')) {
      const std::optional<Target> target = parse_nvcc_target(number);
      if (!target) throw not_a_target(typed);
      list.insert({*target, ptx});
    }
  }
  return {list.begin(), list.end()};
}

std::string format_target_list(const std::vector<ListedTarget>& list) {
  Words items;
  for (const auto& [target, ptx] : list) {
    std::string item = nvcc_spelling(target);
    item.insert(std::to_string(target.number).size() - 1, ".");
    items.push_back(item + (ptx ? "+PTX" : ""));
  }
  return join(items, ";");
}

}  // namespace cubake
