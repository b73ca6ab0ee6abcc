#include "shortcut/kept_includes/macro_table.h"

#include <fmt/format.h>

#include <map>

#include "support/error.h"
#include "support/text.h"

namespace cubake::kept_includes {
namespace {

constexpr std::string_view kDefine = "#define ";
constexpr std::string_view kUndefine = "#undef ";
constexpr std::string_view kSystemSection = "# 1 \"macros\" 3\n";
constexpr unsigned kLargestCounter = 1'000'000;

struct LastChange {
  std::string_view line;
  std::string_view flags;      ///< Those of the marker before it that make it a system header's.
  bool is_predefined = false;  ///< The same options give it to the new preprocessor too.
};

std::string_view macro_named_in(std::string_view line) {
  line.remove_prefix(line.find(' ') + 1);
  return line.substr(0, line.find_first_of(" ("));
}

std::map<std::string_view, LastChange> last_changes(std::string_view history) {
  std::map<std::string_view, LastChange> changes;
  LastChange place;
  for (const std::string_view line : split_fields(history, "\n")) {
    if (line.starts_with("# ")) {
      place.flags = line.ends_with(" 3 4") ? " 3 4" : line.ends_with(" 3") ? " 3" : "";
      place.is_predefined = contains_any(line, {" \"<built-in>\"", " \"<command-line>\""});
    } else if (starts_with_any(line, {kDefine, kUndefine})) {
      place.line = line;
      changes[macro_named_in(line)] = place;
    }
  }
  return changes;
}

// The stack of `push_macro` is lost. gcc prints other letters as escapes, and a trigraph or a last
// backslash would be read anew.
bool reads_back_alike(std::string_view definition) {
  return !contains_any(definition, {"pop_macro", "\\u", "\\U", "??"}) &&
         !definition.ends_with('\\');
}

unsigned counter_at_end_of(std::string_view history) {
  history = trim(history);
  const auto counter = parse_number<unsigned>(trim(history.substr(history.rfind('\n') + 1)));
  if (!counter || *counter > kLargestCounter) throw Error("the value of __COUNTER__ is not known");
  return *counter;
}

}  // namespace

std::string make_macro_table(std::string_view history, std::string_view definitions,
                             const Words& poisoned) {
  std::map<std::string_view, LastChange> changes = last_changes(history);
  std::string removals(kSystemSection);
  std::map<std::string_view, std::string> by_flags{{" 3", "#define cubake0refused(only)\n"}};
  const auto remove = [&](std::string_view name) { removals += fmt::format("#undef {}\n", name); };
  const auto refuse = [&](std::string_view name) {
    remove(name);
    by_flags[" 3"] += fmt::format("#define {} cubake0refused(,)\n", name);
  };
  for (const std::string_view line : split_fields(definitions, "\n")) {
    if (!line.starts_with(kDefine)) throw Error("a macro spans several lines");
    const std::string_view name = macro_named_in(line);
    const auto change = changes.extract(name);
    const bool is_known = change && trim(change.mapped().line) == trim(line);
    if (is_known && change.mapped().is_predefined) continue;
    if (is_known && reads_back_alike(line)) {
      remove(name);
      by_flags[change.mapped().flags].append(line) += '\n';
    } else {
      refuse(name);
    }
  }
  for (const auto& [name, change] : changes) {
    if (!change.is_predefined) remove(name);
  }
  // These tell of the main file, or look beside it, and the table's reader has another one.
  for (const char* name : {"__BASE_FILE__", "__TIMESTAMP__", "__has_include", "__has_include_next"})
    refuse(name);

  std::string table = std::move(removals);
  for (unsigned i = counter_at_end_of(history); i != 0; --i) table += "#if __COUNTER__\n#endif\n";
  for (const auto& [flags, lines] : by_flags)
    table += fmt::format("# 1 \"macros\"{}\n{}", flags, lines);
  for (const std::string& name : poisoned) {
    if (contains(definitions, name))
      throw Error("a macro names " + name + ", which may be poisoned");
    table += fmt::format("#pragma GCC poison {}\n", name);
  }
  return table;
}

Words names_poisoned_in(std::string_view header) {
  constexpr std::string_view kWord = "poison";
  Words names;
  for (size_t at = 1; (at = header.find(kWord, at)) != std::string_view::npos; at += kWord.size()) {
    if (!header.substr(0, header.find_last_not_of(" \t\r\n\\", at - 1) + 1).ends_with("GCC"))
      continue;
    const std::string_view line =
        header.substr(at, header.find('\n', at) - at).substr(kWord.size());
    if (contains_any(line, {"\\", "/*", "\"", ")"}))
      throw Error("a header poisons names that cannot be read");
    for (const std::string_view name : split_fields(line.substr(0, line.find("//"))))
      names.emplace_back(name);
  }
  return names;
}

}  // namespace cubake::kept_includes
