#include "shortcut/kept_parse/divided_input.h"

#include "shortcut/dropping/drop_unused.h"
#include "shortcut/dropping/place.h"
#include "shortcut/kept_parse/redeclarations.h"
#include "shortcut/own_errors.h"
#include "shortcut/preamble/cuts.h"
#include "shortcut/shared_start/method.h"

namespace cubake::kept_parse {
namespace {

using dropping::Entity;
using dropping::Index;

PreprocessedText::Place choose_cut(const PreprocessedText& text, const Preamble& preamble) {
  const std::vector<size_t> sizes = sizes_of_starts(preamble, text);
  const size_t count = length_to_keep(sizes);
  if (sizes[count] < kSmallestStart ||
      dropping::torch_folder_in(text.text().substr(0, sizes[count])).empty()) {
    throw Error("it does not begin with 3 MiB of torch's headers");
  }
  return preamble[count - 1].place;
}

// The name between the last two quotation marks.
std::string_view last_quoted(std::string_view text) {
  text = text.substr(0, text.rfind('"'));
  return text.substr(text.rfind('"') + 1);
}

}  // namespace

DividedInput::DividedInput(std::string text, const Preamble& preamble)
    : text_(std::move(text)),
      cut_(choose_cut(text_, preamble)),
      start_size_(text_.end_of(cut_)),
      tokens_(text_.text()),
      sources_(tokens_, start_size_),
      outline_(tokens_, sources_) {
  // cudafe++'s output is cut where a later file begins.
  Index first = 0;
  while (first + 1 < tokens_.size() && tokens_.offset(first) < start_size_) ++first;
  dropping::Place place(text_.text());
  place.move_to(tokens_.offset(first));
  const std::string_view file = place.file().substr(1, place.file().size() - 2);
  if (text_.files_before(cut_).contains(file))
    throw Error("a header is read again right after the others");
}

Digest DividedInput::digest_of_start() const {
  Hasher hasher;
  hasher.add_field(text_.start(cut_, "source"));
  for (const std::string_view text : find_redeclarations(outline_, start_size_)) {
    for (const std::string_view line : split(text, '\n')) {
      if (!line.starts_with("# ")) hasher.add_field(line);
    }
  }
  return hasher.finish();
}

std::string DividedInput::reduce(dropping::TemplateBodies bodies) {
  treatments_ = dropping::decide_fates(outline_, bodies);
  return dropping::apply_treatments(outline_, treatments_);
}

// Nothing outside a function can find the names in its parameters or its body.
bool DividedInput::may_have_dropped(std::string_view name) const {
  const dropping::Word word = tokens_.vocabulary().find(name);
  const auto is_in = [&](Index begin, Index end) {
    while (begin < end && tokens_[begin] != word) ++begin;
    return begin < end;
  };
  for (size_t id = 0; id < treatments_.size(); ++id) {
    const Entity& entity = outline_.entities()[id];
    if (treatments_[id] == dropping::Treatment::kKept) continue;
    const bool is_understood =
        entity.kind == dropping::Kind::kFunction || entity.kind == dropping::Kind::kClass;
    if (is_understood ? entity.word == word : is_in(entity.tokens.begin, entity.tokens.end)) {
      return true;
    }
  }
  return false;
}

// A declaration that is missing would show as an unknown name, or as a call that does not fit. It
// would not show as bad syntax.
bool DividedInput::is_certain_error(std::string_view text) const {
  if (text.ends_with("\" is undefined") || contains(text, "\" has no member \"")) {
    return !may_have_dropped(last_quoted(text));
  }
  return starts_with_any(text, {"expected a \"", "expression must ", "a value of type "}) ||
         text.ends_with("has already been declared in the current scope") ||
         is_one_of(text, {"expected an expression", "expected a declaration",
                          "expected an identifier", "expected a statement", "unrecognized token",
                          "extra text after expected end of number"});
}

bool DividedInput::is_certain(const Outcome& failure) const {
  if (!first_error_in(failure) || contains(failure.err, dropping::kStubMark)) return false;
  const std::string messages = strip_escapes(failure.err);
  return std::ranges::all_of(split_fields(messages, "\n"), [&](std::string_view line) {
    if (line.starts_with(' ') || !contains_any(line, {"): error", "): catastrophic"})) return true;
    const auto error = first_error_in({.status = failure.status, .err = std::string(line)});
    return error && !is_library_file(error->file) && is_certain_error(error->text);
  });
}

}  // namespace cubake::kept_parse
