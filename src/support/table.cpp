#include "support/table.h"

#include <numeric>

#include "support/terminal.h"

namespace cubake {
namespace {

constexpr size_t kColumnGap = 2;  // Also the indent of the first.
constexpr size_t kNarrowestColumn = 6;

std::vector<size_t> fit_columns(const Table& table, const std::vector<Words>& rows, size_t width) {
  std::vector<size_t> widths(table.columns.size());
  for (const Words& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::min(std::max(widths[i], width_of(row[i])), width);
    }
  }
  const auto spare = [&](size_t i) { return table.columns[i].numeric ? 0 : widths[i]; };
  while (std::accumulate(widths.begin(), widths.end(), kColumnGap * widths.size()) > width) {
    size_t widest = 0;
    for (size_t i = 1; i < widths.size(); ++i) widest = spare(i) > spare(widest) ? i : widest;
    if (spare(widest) <= kNarrowestColumn) break;
    --widths[widest];
  }
  return widths;
}

std::string render_row(const Table& table, const Words& row, const std::vector<size_t>& widths) {
  std::vector<Words> cells;
  size_t height = 0;
  for (size_t i = 0; i < row.size(); ++i) {
    height = std::max(height, cells.emplace_back(wrap_text(row[i], widths[i])).size());
  }
  std::string text;
  for (size_t line = 0; line < height; ++line) {
    for (size_t i = 0; i < cells.size(); ++i) {
      const std::string part = line < cells[i].size() ? cells[i][line] : "";
      const std::string padding(widths[i] - std::min(width_of(part), widths[i]), ' ');
      text.append(kColumnGap, ' ') += table.columns[i].numeric ? padding + part : part + padding;
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

}  // namespace

Words wrap_text(std::string_view text, size_t width) {
  Words lines;
  while (!text.empty()) {
    // Two columns hold any one character.
    std::string_view line = prefix_of_width(text, std::max<size_t>(width, 2));
    const size_t space = text.substr(0, line.size() + 1).rfind(' ');
    if (line.size() < text.size() && space != std::string_view::npos && space > 0) {
      line = text.substr(0, space);
    }
    lines.emplace_back(line);
    text.remove_prefix(line.size());
    if (text.starts_with(' ')) text.remove_prefix(1);
  }
  return lines;
}

std::string render_table(const Table& table, size_t width, bool colour) {
  std::vector<Words> rows = table.rows;
  if (table.columns.size() > 1) {
    Words& heading = *rows.emplace(rows.begin());
    for (const Column& column : table.columns) heading.push_back(column.name);
  }
  const std::vector<size_t> widths = fit_columns(table, rows, width);
  const std::string title = join(wrap_text(table.title, width), "\n");
  std::string text = (colour ? "\x1b[1m" + title + "\x1b[m" : title) + "\n";
  for (const Words& row : rows) {
    const std::string lines = render_row(table, row, widths);
    const bool dim = colour && table.columns.size() > 1 && &row == rows.data();
    text += dim ? "\x1b[2m" + lines + "\x1b[m" : lines;
  }
  return text;
}

}  // namespace cubake
