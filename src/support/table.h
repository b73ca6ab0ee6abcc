#pragma once

#include "support/text.h"

namespace cubake {

struct Column {
  std::string name;
  bool numeric = false;
};

/// Printable text in rows. A table of one column is a plain list, with no heading row.
struct Table {
  std::string title;
  std::vector<Column> columns;
  std::vector<Words> rows;
};

/// Lines of at most `width` columns, broken at spaces where there are any.
Words wrap_text(std::string_view text, size_t width);
/// Cells wrap inside their columns, so a narrow terminal loses nothing.
std::string render_table(const Table& table, size_t width, bool colour);

}  // namespace cubake
