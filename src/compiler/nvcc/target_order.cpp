#include "compiler/nvcc/target_order.h"

#include <map>
#include <set>

#include "support/files.h"

namespace cubake {
namespace {

// A GPU can load both sm_90 and sm_90a code, and takes whichever comes first.
bool has_rival_targets(const Words& gencodes) {
  std::map<std::string_view, std::string_view> by_number;
  for (const std::string_view gencode : gencodes) {
    const size_t code = gencode.find("code=");
    if (code == std::string_view::npos) return true;
    for (const std::string_view name : split_fields(gencode.substr(code + 5), "[],\"\\")) {
      if (!by_number.emplace(name.substr(0, name.find_last_not_of("af") + 1), name).second)
        return true;
    }
  }
  return false;
}

}  // namespace

std::optional<SortedTargets> sort_gencodes(const Words& arguments) {
  SortedTargets sorted;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    if (is_one_of(word, {"-gencode", "--generate-code"}) && i + 1 < arguments.size()) {
      sorted.targets.push_back(arguments[++i]);
    } else if (starts_with_any(word, {"-gencode=", "--generate-code="})) {
      sorted.targets.push_back(word.substr(word.find('=') + 1));
    } else {
      sorted.other_arguments.push_back(word);
    }
  }
  if (sorted.targets.size() < 2 || has_rival_targets(sorted.targets) ||
      any_starts_with(sorted.other_arguments, {"-arch", "--gpu-architecture"})) {
    return std::nullopt;
  }
  std::ranges::sort(sorted.targets);
  return sorted;
}

bool stubs_agree(const std::vector<Step>& steps) {
  std::set<std::string> stubs;
  for (const Step& step : steps) {
    for (const std::string& name : step.outputs) {
      if (!name.ends_with(".stub.c")) continue;
      const std::optional<std::string> text = try_read_file(join_path(step.work_folder, name));
      if (!text) return false;
      stubs.insert(replace_all(*text, name, ""));
    }
  }
  return stubs.size() == 1;
}

}  // namespace cubake
