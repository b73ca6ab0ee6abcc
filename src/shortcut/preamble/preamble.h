#pragma once
// A source's preamble is the directives that come before its first code. It predicts, before
// anything is preprocessed, which files will start with the same text.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/text.h"

namespace cubake {

/// One directive, or one whole `#if` block of them.
struct PreambleItem {
  /// Its lines. A header that lies beside its includer is named by its path, so that the lines mean
  /// the same in any folder.
  std::string text;
  std::string file;  ///< Where it stands.
  /// The lines of the includes that lead to `file`, from the source down, and then its last line.
  std::vector<size_t> place;
  size_t first = 0;  ///< For a header of the package, where the items of its own preamble begin.
  /// The header of the package that it is, or stands in, if that header only defines macros.
  std::string macro_header;

  bool operator==(const PreambleItem& other) const { return text == other.text; }
};

/// In the order in which they end: a header of the package follows the items of its own preamble.
/// So two files share `<torch/torch.h>` even if each reaches it through a header of its own.
using Preamble = std::vector<PreambleItem>;

/// `own_text` gets the bytes of the source, and of the headers beside it that were read.
Preamble read_preamble(const std::string& source, const std::string& cwd,
                       std::uint64_t* own_text = nullptr);

/// The same items, with no text for those of a `macro_header`. Packages begin with such headers of
/// their own, which seldom change the libraries' headers that follow.
Preamble without_macro_headers(Preamble preamble);
/// How many of the first `count` items name no other header of the package. The last is an include.
size_t library_length(const Preamble& preamble, size_t count);

/// A header with the effect of the first `count` items. Relative paths get `here` in front.
std::string header_of(const Preamble& preamble, size_t count, std::string_view here);
/// The line of such a header on which item `index` ends.
size_t last_line_in_header(const Preamble& preamble, size_t index);

/// Whether the first `count` items include at least `bytes` of text, by a quick estimate that
/// ignores conditions.
bool includes_at_least(size_t bytes, const Preamble& preamble, size_t count, const Words& folders,
                       const std::string& cwd);

}  // namespace cubake
