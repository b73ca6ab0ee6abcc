#include "shortcut/preamble/preprocessed_text.h"

#include <fmt/format.h>

#include "support/error.h"

namespace cubake {
namespace {

size_t number_in(const LineMarker& marker) {
  return parse_number<size_t>(marker.line.substr(2, marker.line.find(' ', 2) - 2)).value_or(0);
}

}  // namespace

PreprocessedText::PreprocessedText(std::string text) : text_(std::move(text)), visits_(1) {
  size_t current = 0;
  for_each_line_marker(text_, [&](const LineMarker& marker) {
    if (marker.enters) {
      visits_[current].children.push_back(visits_.size());
      visits_.push_back({.parent = current, .entry = markers_.size()});
      current = visits_.size() - 1;
    } else if (marker.returns) {
      if (current == 0) throw Error("the line markers do not nest");
      Visit& visit = visits_[current];
      visit.exit = markers_.size();
      visit.line = marker.quoted.starts_with('<') ? 0 : std::max<size_t>(number_in(marker), 1) - 1;
      current = visit.parent;
    }
    markers_.push_back(marker);
    visit_of_.push_back(current);
  });
  if (markers_.empty() || offset_of(0) != 0 || visit_of_[0] != 0 || current != 0) {
    throw Error("the line markers do not nest");
  }
}

bool PreprocessedText::is_from_clang() const {
  return markers_.size() > 1 && markers_[1].enters && markers_[1].quoted == "<built-in>";
}

size_t PreprocessedText::last_visit(const Place& place) const {
  size_t last = 0;
  size_t around = 0;
  for (size_t level = 0; level < place.size(); ++level) {
    size_t inside = 0;
    for (const size_t child : visits_[around].children) {
      if (visits_[child].line > place[level]) break;
      const bool leads_on = visits_[child].line == place[level] && level + 1 < place.size();
      (leads_on ? inside : last) = child;
    }
    if (inside == 0) break;
    around = inside;
  }
  return last;
}

std::vector<size_t> PreprocessedText::open_after(size_t visit) const {
  std::vector<size_t> open;
  while (visit != 0) open.insert(open.begin(), visit = visits_[visit].parent);
  return open;
}

size_t PreprocessedText::end_of(const Place& place) const {
  return offset_of(visits_[last_visit(place)].exit);
}

std::string PreprocessedText::start(const Place& place, std::string_view name,
                                    const Words& macro_headers) const {
  const size_t last = last_visit(place);
  const std::vector<size_t> open = open_after(last);
  std::string start;
  start.reserve(end_of(place));
  bool in_source = false;
  for (size_t i = 0; i < visits_[last].exit; ++i) {
    const LineMarker& marker = markers_[i];
    const size_t begin = offset_of(i) + marker.line.size() + 1;
    const std::string_view body = text().substr(begin, offset_of(i + 1) - begin);
    const size_t visit = visit_of_[i];
    const bool is_macro_header = visit != 0 && has_word(macro_headers, marker.quoted);
    const bool is_open = visit == 0 ? marker.quoted == source()
                                    : is_macro_header || std::ranges::count(open, visit) != 0;
    if (!is_open) {
      // gcc repeats the command line's marker for each macro.
      const bool is_command_line = marker.quoted.starts_with("<command");
      if (is_command_line && i > 0 && marker.line == markers_[i - 1].line) continue;
      start.append(marker.line) += '\n';
      if (!is_command_line) start += body;
    } else {
      if (!in_source) {
        start += fmt::format("# {} \"{}\"{}\n", i == 0 ? number_in(marker) : 1, name,
                             marker.returns ? " 2" : "");
      }
      for (const std::string_view line : split_fields(body, "\n")) {
        if (is_macro_header && line.starts_with("#define ")) continue;
        if (!trim(line).empty()) start.append(line) += '\n';
      }
    }
    in_source = is_open;
  }
  return start;
}

std::string PreprocessedText::rest(const Place& place) const {
  const size_t last = last_visit(place);
  const std::vector<size_t> open = open_after(last);
  const size_t exit = visits_[last].exit;
  if (open.size() <= 1) return text_.substr(offset_of(exit));

  std::string rest = fmt::format("# 1 \"{}\" 2\n", source());
  for (size_t i = 1; i < open.size(); ++i)
    rest.append(markers_[visits_[open[i]].entry].line) += '\n';
  rest += fmt::format("# {} \"{}\"", number_in(markers_[exit]), markers_[exit].quoted);
  return rest.append(text_, offset_of(exit) + markers_[exit].line.size());
}

std::set<std::string_view> PreprocessedText::files_before(const Place& place) const {
  const size_t last = last_visit(place);
  std::set<std::string_view> files;
  for (size_t i = 0; i < visits_[last].exit; ++i) files.insert(markers_[i].quoted);
  for (const size_t visit : open_after(last)) files.erase(markers_[visits_[visit].entry].quoted);
  return files;
}

}  // namespace cubake
