#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "shortcut/dropping/tokens.h"

namespace cubake::dropping {

/// Copies a text from start to end, leaving out ranges of tokens. All that stays keeps its line.
class Blanker {
 public:
  explicit Blanker(const Tokens& tokens);

  /// Ranges come in order, and end in a token of one character. Pragmas that bind to one go with
  /// it.
  void blank(Range range, std::string_view replacement = {});
  std::string finish();

 private:
  void copy_to(size_t offset);
  void copy_newlines_to(size_t offset);

  const Tokens& tokens_;
  std::string_view text_;
  std::vector<Directive>::const_iterator directive_;
  std::string result_;
  size_t done_ = 0;
};

}  // namespace cubake::dropping
