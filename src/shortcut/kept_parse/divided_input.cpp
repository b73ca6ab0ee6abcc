#include "shortcut/kept_parse/divided_input.h"

#include "shortcut/dropping/drop_unused.h"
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
      outline_(tokens_, sources_) {}

bool DividedInput::is_in_rest(const Entity& entity) const {
  return tokens_.offset(entity.tokens.begin) >= start_size_;
}

// cudafe++ prints a declaration with what later ones add to it, such as `inline`. So the head of
// each declaration in the rest counts too, if it may complete one that the start has left open.
Digest DividedInput::digest_of_start() const {
  Hasher hasher;
  hasher.add_field(text_.start(cut_, "source"));
  const std::vector<Entity>& entities = outline_.entities();
  std::set<Index> completing;
  for (const dropping::Group& group : outline_.groups()) {
    for (const Index later : group.entities) {
      const Entity& entity = entities[later];
      if (!is_in_rest(entity) || entity.is_specialization || entity.is_instantiation) continue;
      const auto is_left_open = [&](Index earlier) {
        const Entity& other = entities[earlier];
        return !is_in_rest(other) && other.body.empty() && other.kind == entity.kind &&
               (entity.kind != dropping::Kind::kFunction ||
                function_name(other, tokens_) == function_name(entity, tokens_));
      };
      if (std::ranges::any_of(group.entities, is_left_open)) completing.insert(later);
    }
  }
  for (const Index id : completing) {
    const Entity& entity = entities[id];
    const size_t begin = tokens_.offset(entity.tokens.begin);
    const size_t end =
        tokens_.offset(entity.body.empty() ? entity.tokens.end - 1 : entity.body.begin);
    for (const std::string_view line : split(text_.text().substr(begin, end + 1 - begin), '\n')) {
      if (!line.starts_with("# ")) hasher.add_field(line);
    }
  }
  return hasher.finish();
}

std::string DividedInput::reduce() {
  treatments_ = dropping::decide_fates(outline_);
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

// A declaration that is missing would first show as an unknown name, or as a call that no overload
// fits. It would not show as bad syntax, or as a mismatch with a function that has no overloads.
bool DividedInput::is_certain(const Outcome& failure) const {
  const std::optional<FirstError> error = first_error_in(failure);
  if (!error || is_library_file(error->file)) return false;
  const std::string_view text = error->text;
  if (text.ends_with("\" is undefined") || contains(text, "\" has no member \"")) {
    return !may_have_dropped(last_quoted(text));
  }
  return starts_with_any(
             text, {"expected a \"", "expression must ", "a value of type ", "argument of type ",
                    "too few arguments in ", "too many arguments in "}) ||
         text.ends_with("has already been declared in the current scope") ||
         is_one_of(text, {"expected an expression", "expected a declaration",
                          "expected an identifier", "expected a statement", "unrecognized token",
                          "extra text after expected end of number"});
}

}  // namespace cubake::kept_parse
