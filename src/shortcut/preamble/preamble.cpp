#include "shortcut/preamble/preamble.h"

#include <map>
#include <set>
#include <utility>

#include "shortcut/preamble/directives.h"
#include "support/files.h"

namespace cubake {
namespace {

constexpr size_t kDeepestHeader = 4;
constexpr size_t kMostItems = 256;
constexpr size_t kLargestSource = size_t{256} << 20;
constexpr std::string_view kRelativeMark = "\x01";

// As gcc spells it.
std::string beside(std::string_view file, std::string_view name) {
  return std::string(name.starts_with('/') ? "" : file.substr(0, file.rfind('/') + 1)).append(name);
}

class PreambleReader {
 public:
  explicit PreambleReader(const std::string& cwd) : cwd_(cwd) {}

  /// Whether the file seems to hold only macros.
  bool read(const std::string& file, std::vector<size_t> place) {
    const std::string text = try_read_file(join_path(cwd_, file), kLargestSource).value_or("");
    sizes[file] = text.size();
    place.push_back(0);
    std::string lines;
    int depth = 0;
    bool includes = false;
    std::string_view rest = text;
    for (const Directive& directive : leading_directives(text)) {
      const auto [name, argument, line, end] = directive;
      includes |= name == "include";
      rest = std::string_view(text).substr(end);
      if (name == "pragma" && argument == "once" && depth == 0) continue;
      if (items.size() >= kMostItems ||
          !is_one_of(name, {"include", "define", "undef", "if", "ifdef", "ifndef", "elif", "else",
                            "endif"})) {
        return false;
      }
      if (name.starts_with("if")) ++depth;
      if (name == "endif" && --depth < 0) return false;
      place.back() = line;
      const size_t first = items.size();
      const std::string header = name == "include" ? own_header(file, argument) : "";
      const bool is_macro_header =
          !header.empty() && depth == 0 && place.size() < kDeepestHeader && read(header, place);
      lines += line_for(directive, header);
      if (depth == 0) items.push_back({std::exchange(lines, ""), file, place, first});
      for (size_t i = first; is_macro_header && i < items.size(); ++i)
        items[i].macro_header = header;
    }
    return !includes && rest.find_first_of("#;") == std::string_view::npos;
  }

  Preamble items;
  std::map<std::string, size_t> sizes;  ///< Of the files that were read.

 private:
  // Empty unless it is found beside its includer.
  std::string own_header(const std::string& file, std::string_view argument) const {
    if (!argument.starts_with('"')) return "";
    const std::string path = beside(file, argument.substr(1, argument.size() - 2));
    return exists(join_path(cwd_, path)) ? path : "";
  }

  static std::string line_for(const Directive& directive, const std::string& header) {
    std::string argument(directive.argument);
    if (!header.empty()) {
      argument = '"' + std::string(header.starts_with('/') ? "" : kRelativeMark) + header + '"';
    } else if (directive.name == "include") {
      argument = '<' + argument.substr(1, argument.size() - 2) + '>';
    }
    return '#' + std::string(directive.name) + ' ' + argument + '\n';
  }

  const std::string& cwd_;
};

size_t lines_in(std::string_view text) { return std::count(text.begin(), text.end(), '\n'); }

Words included_names(std::string_view text) {
  constexpr std::string_view kInclude = "include";
  Words names;
  for (size_t at = 0; (at = text.find(kInclude, at)) != std::string_view::npos;) {
    at = text.find_first_not_of(' ', at + kInclude.size());
    if (at == std::string_view::npos || (text[at] != '<' && text[at] != '"')) continue;
    const size_t end = text.find_first_of(">\"\n", ++at);
    names.push_back(replace_all(text.substr(at, end - at), kRelativeMark, ""));
  }
  return names;
}

}  // namespace

Preamble read_preamble(const std::string& source, const std::string& cwd, std::uint64_t* own_text) {
  PreambleReader reader(cwd);
  reader.read(source, {});
  if (own_text != nullptr) {
    *own_text = 0;
    for (const auto& [file, size] : reader.sizes) *own_text += size;
  }
  return std::move(reader.items);
}

Preamble without_macro_headers(Preamble preamble) {
  for (PreambleItem& item : preamble) {
    if (!item.macro_header.empty()) item.text.clear();
  }
  return preamble;
}

size_t library_length(const Preamble& preamble, size_t count) {
  size_t length = 0;
  for (size_t i = 0; i < count; ++i) {
    if (!preamble[i].macro_header.empty()) continue;
    if (contains(preamble[i].text, "#include \"")) break;
    if (contains(preamble[i].text, "#include <")) length = i + 1;
  }
  return length;
}

std::string header_of(const Preamble& preamble, size_t count, std::string_view here) {
  std::string header;
  size_t covered_from = count;  // The items of a header that is included whole leave blank lines.
  for (size_t i = count; i-- > 0;) {
    const PreambleItem& item = preamble[i];
    header.insert(0, i < covered_from ? item.text : std::string(lines_in(item.text), '\n'));
    covered_from = std::min(covered_from, item.first);
  }
  return replace_all(header, kRelativeMark, here);
}

size_t last_line_in_header(const Preamble& preamble, size_t index) {
  size_t line = 0;
  for (size_t i = 0; i <= index; ++i) line += lines_in(preamble[i].text);
  return line;
}

bool includes_at_least(size_t bytes, const Preamble& preamble, size_t count, const Words& folders,
                       const std::string& cwd) {
  std::set<std::string> seen;
  std::vector<std::pair<std::string, std::string>> pending;  // An includer and a name.
  const auto add = [&](const std::string& file, std::string_view text) {
    for (const std::string& name : included_names(text)) {
      if (seen.insert(name).second) pending.emplace_back(file, name);
    }
  };
  add("", header_of(preamble, count, ""));
  size_t total = 0;
  while (total < bytes && !pending.empty()) {
    const auto [file, name] = pending.back();
    pending.pop_back();
    for (size_t i = 0; i <= folders.size(); ++i) {
      const std::string path = i == 0 ? beside(file, name) : join_path(folders[i - 1], name);
      if (const auto text = try_read_file(join_path(cwd, path), kLargestSource)) {
        total += text->size();
        add(path, *text);
        break;
      }
    }
  }
  return total >= bytes;
}

}  // namespace cubake
