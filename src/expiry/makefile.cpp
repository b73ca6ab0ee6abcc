#include "expiry/makefile.h"

#include <fnmatch.h>

#include <map>

#include "support/files.h"
#include "support/text.h"

namespace cubake {
namespace {

using Variables = std::map<std::string, std::string, std::less<>>;

// What is not a plain variable becomes `?`, which is no name.
std::string expanded(std::string_view text, const Variables& variables) {
  constexpr size_t kLongest = 4096;
  std::string result;
  for (size_t at = 0; at < text.size() && result.size() < kLongest; ++at) {
    if (!starts_with_any(text.substr(at), {"$(", "${"})) {
      result += text[at];
      continue;
    }
    const size_t start = at + 2;
    for (int depth = 0; ++at < text.size();) {
      depth += contains("({", text.substr(at, 1)) ? 1 : contains(")}", text.substr(at, 1)) ? -1 : 0;
      if (depth == 0) break;
    }
    const auto found = variables.find(text.substr(start, at - start));
    result += found != variables.end() ? found->second : "?";
  }
  return result;
}

bool has_any_word(std::string_view line, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(split_fields(line, " \t;&|@()${}"),
                             [&](std::string_view word) { return is_one_of(word, words); });
}

bool matches(std::string_view target, std::string_view output) {
  if (target == ".cu.o") return output.ends_with(".o");
  const std::string pattern = replace_all(base_name(target), "%", "*");
  return !contains(pattern, "?") &&
         ::fnmatch(pattern.c_str(), std::string(base_name(output)).c_str(), 0) == 0;
}

// make deletes a file that only leads from one pattern rule to another.
bool may_consume_objects(std::string_view targets, std::string_view prerequisites) {
  return (contains(targets, "%") && contains(prerequisites, "%.o")) || targets.starts_with(".o") ||
         contains(targets, "(");
}

}  // namespace

bool remakes_old_output(std::string_view makefile, std::string_view output) {
  const std::string text = replace_all(replace_all(makefile, "\r\n", "\n"), "\\\n", " ");
  Variables variables;
  std::string targets;
  bool has_rule = false;
  for (const std::string_view raw : split_fields(text, "\n")) {
    const bool is_recipe = raw.starts_with('\t');
    const std::string_view line = is_recipe ? raw : trim(raw.substr(0, raw.find('#')));
    if (has_any_word(line, {"rm", "-rm", "RM", "mv"}) && !(is_recipe && contains(targets, "clean")))
      return false;
    if (is_recipe || line.empty()) continue;
    if (has_any_word(line, {"include", "eval", "define", ".INTERMEDIATE:"})) return false;
    // Depfiles only add prerequisites.
    if (line.starts_with("-include") && !contains_any(to_lower(line), {".d", "dep"})) return false;
    const size_t equals = line.find('=');
    const size_t colon = line.find(':');
    if (equals != std::string_view::npos &&
        equals < line.find_first_not_of(':', colon) + (colon != std::string_view::npos ? 1 : 0)) {
      const std::string name(trim(line.substr(0, line.find_first_of(":?+="))));
      // A variable that is set twice may have either value.
      const std::string value = expanded(trim(line.substr(equals + 1)), variables);
      variables[name] = variables.contains(name) ? "?" : value;
      continue;
    }
    const std::string rule = expanded(line, variables);
    const size_t last_colon = rule.rfind(':');
    if (last_colon == std::string::npos) continue;
    targets = replace_all(rule.substr(0, last_colon), ":", " ");
    const std::string_view prerequisites = trim(std::string_view(rule).substr(last_colon + 1));
    if (may_consume_objects(targets, prerequisites)) return false;
    for (const std::string_view target : split_fields(targets)) {
      has_rule |= matches(target, output) &&
                  (target == ".cu.o" || !(prerequisites.empty() || prerequisites.starts_with('|')));
    }
  }
  return has_rule;
}

}  // namespace cubake
