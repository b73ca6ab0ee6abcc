#pragma once
// cudafe++'s input, divided into a start, whose output can be kept, and the rest.

#include <string>

#include "shortcut/dropping/liveness.h"
#include "shortcut/preamble/preamble.h"
#include "shortcut/preamble/preprocessed_text.h"
#include "support/command.h"
#include "support/digest.h"

namespace cubake::kept_parse {

class DividedInput {
 public:
  /// Throws Error, with the reason, if the text has no start that is worth keeping.
  DividedInput(std::string text, const Preamble& preamble);

  const PreprocessedText& text() const { return text_; }
  const PreprocessedText::Place& cut() const { return cut_; }
  std::string_view torch_folder() const { return dropping::torch_folder_in(text_.text()); }
  bool is_library_file(std::string_view name) const {
    return sources_.library_files().contains(name);
  }

  /// Of all in the input on which the start's output is known to depend.
  Digest digest_of_start() const;
  /// The input without what the rest does not need of the start.
  std::string reduce(dropping::TemplateBodies bodies);
  /// Whether the full input would fail with the same errors as the reduced one did.
  bool is_certain(const Outcome& failure) const;

 private:
  bool is_certain_error(std::string_view text) const;
  bool may_have_dropped(std::string_view name) const;

  const PreprocessedText text_;
  const PreprocessedText::Place cut_;
  const size_t start_size_;
  const dropping::Tokens tokens_;
  const dropping::Sources sources_;
  const dropping::Outline outline_;
  std::vector<dropping::Treatment> treatments_;
};

}  // namespace cubake::kept_parse
