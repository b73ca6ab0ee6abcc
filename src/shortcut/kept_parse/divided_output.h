#pragma once
// What cudafe++ wrote, divided where its input is.

#include "shortcut/kept_parse/divided_input.h"

namespace cubake::kept_parse {

class DividedOutput {
 public:
  /// Throws Error, with the reason, if its rest would not fit after another run's start.
  DividedOutput(std::string text, const DividedInput& input);

  std::string_view rest() const { return std::string_view(text_).substr(cut_); }
  /// The start, with no trace of the file's name.
  std::string start_to_keep() const;
  /// Of the lines of the start that a reduced input gives too: all but the libraries'.
  const Digest& digest_of_own_lines() const { return own_lines_; }
  /// The whole output, with a start that was kept in place of this one's.
  std::string after(std::string_view kept_start) const;

 private:
  std::string without_names(std::string_view text) const;

  const std::string text_;
  const size_t cut_;
  const std::string source_;     ///< In quotation marks, as markers have it.
  const std::string module_id_;  ///< Private names are made from it.
  Digest own_lines_;
};

}  // namespace cubake::kept_parse
