#include "config/config_file.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "config/toml.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "support/units.h"

namespace cubake {
namespace {

constexpr size_t kMostDotsAndBrackets = 1000;
constexpr size_t kMostInProject = 8000;
constexpr size_t kLongestKey = 64;
constexpr size_t kLongestValue = 4096;

// toml++ recurses for each part of a dotted key, with no limit, and is quadratic in the tables.
void check_structure(std::string_view text, const std::string& path, size_t most_marks) {
  size_t marks = 0;
  size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    // Such a line is a comment, or lies wholly inside a string.
    if (trim(line).starts_with('#') && !contains_any(line, {"'''", R"(""")"})) continue;
    marks += std::ranges::count(line, '.') + std::ranges::count(line, '[');
    if (marks > most_marks) {
      throw Error(fmt::format("{}:{}: more than {} dots and brackets; keys are single words", path,
                              number, most_marks));
    }
  }
}

std::string value_text(const toml::node& node, const std::string& where) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  if (const auto* whole = node.as_integer()) return std::to_string(whole->get());
  if (const auto* real = node.as_floating_point()) {
    const std::string digits = fmt::format("{}", real->get());
    return contains(digits, ".") ? digits : digits + ".0";  // As a GPU target, 8.0 is not 8.
  }
  const toml::array* list = node.as_array();
  if (list == nullptr) throw Error(where + " should be a plain `key = value`");
  std::string joined;
  for (const toml::node& item : *list) joined += value_text(item, where) + ' ';
  return joined;
}

toml::table parse_toml(std::string_view text, const std::string& path, size_t most_marks) try {
  check_structure(text, path, most_marks);
  return toml::parse(text);
} catch (const toml::parse_error& error) {
  throw Error(fmt::format("{}:{}: not TOML in UTF-8: {}", path, error.source().begin.line,
                          error.description()));
}

// Every other line becomes empty, so that errors name the right line.
std::string own_section_of(std::string_view text) {
  std::string section;
  bool is_inside = false;
  for (std::string_view line : split(text, '\n')) {
    if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
    if (trim(line).starts_with('[')) {
      is_inside =
          split_fields(line.substr(0, line.find(']')), " \t.[\"'") == split_fields("tool cubake");
    }
    section.append(is_inside ? line : "") += '\n';
  }
  return section;
}

ConfigEntries entries_of(const toml::table& table, const std::string& path) {
  ConfigEntries entries;
  for (const auto& [key, node] : table) {
    const std::string line = fmt::format("{}:{}", path, key.source().begin.line);
    if (key.length() > kLongestKey) {
      throw Error(fmt::format("{}: the key is longer than {} bytes", line, kLongestKey));
    }
    const std::string where = fmt::format("{}: {}", line, key.str());
    std::string value = value_text(node, where);
    if (value.size() > kLongestValue) {
      throw Error(fmt::format("{} is longer than {} bytes", where, kLongestValue));
    }
    if (value.find('\0') != std::string::npos) throw Error(where + " has a null character");
    entries.emplace_back(key.str(), std::move(value));
  }
  return entries;
}

}  // namespace

ConfigEntries parse_config(std::string_view text, const std::string& path) {
  return entries_of(parse_toml(text, path, kMostDotsAndBrackets), path);
}

ConfigEntries read_project_table(const std::string& path) {
  const std::string text = try_read_file(path, kMiB).value_or("");
  if (!contains(text, "cubake")) return {};
  toml::table project;
  try {
    project = parse_toml(text, path, kMostInProject);
  } catch (const Error&) {
    // The rest is not cubake's business, and may be in a newer TOML.
    project = parse_toml(own_section_of(text), path, kMostInProject);
  }
  const auto own = project["tool"]["cubake"];
  if (own && !own.is_table()) throw Error(path + ": tool.cubake should be a table");
  return own ? entries_of(*own.as_table(), path) : ConfigEntries();
}

ConfigEntries read_config_file(const std::string& path) {
  struct stat info {};
  if (::stat(path.c_str(), &info) != 0) return {};
  if (!S_ISREG(info.st_mode) || static_cast<Bytes>(info.st_size) > kMiB) {
    throw Error(path + " is not a regular file of at most 1 MB");
  }
  return parse_config(read_file(path), path);
}

}  // namespace cubake
