#pragma once
// Cuts preprocessed text where an item of its source's preamble ends.

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "plan/line_markers.h"
#include "support/text.h"

namespace cubake {

class PreprocessedText {
 public:
  /// The lines of includes from the source down, as in PreambleItem.
  using Place = std::vector<size_t>;

  /// Throws Error if the markers of `text` do not nest.
  explicit PreprocessedText(std::string text);
  PreprocessedText(const PreprocessedText&) = delete;
  PreprocessedText& operator=(const PreprocessedText&) = delete;

  std::string_view text() const { return text_; }
  /// As its markers spell it.
  std::string_view source() const { return markers_.front().quoted; }
  bool is_from_clang() const;

  /// The offset at which the last header that was included up to `place` ends; 0 if none was.
  size_t end_of(const Place& place) const;
  /// The text up to there, without the command line's macros and with no trace of the files that
  /// are still open. It is equal for sources that have included the same, and calls them `name`.
  /// The `macro_headers` leave no trace either, unless they hold more than macros.
  std::string start(const Place& place, std::string_view name,
                    const Words& macro_headers = {}) const;
  /// What has to follow `start` to give the whole.
  std::string rest(const Place& place) const;
  /// The names of the files that have been read to their end there.
  std::set<std::string_view> files_before(const Place& place) const;

 private:
  /// One reading of a file. The source is the first.
  struct Visit {
    size_t parent = 0;
    size_t entry = 0;  ///< These two count markers.
    size_t exit = 0;
    size_t line = 0;  ///< Of its #include; 0 if the command line asked for it.
    std::vector<size_t> children;
  };

  /// The visit that ends at `place`, or 0.
  size_t last_visit(const Place& place) const;
  /// Those around `visit`, the source first.
  std::vector<size_t> open_after(size_t visit) const;
  size_t offset_of(size_t marker) const { return markers_[marker].line.data() - text_.data(); }

  std::string text_;
  std::vector<LineMarker> markers_;
  std::vector<size_t> visit_of_;  ///< For each marker.
  std::vector<Visit> visits_;
};

}  // namespace cubake
