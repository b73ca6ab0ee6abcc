#include "shortcut/dropping/blanker.h"

#include <utility>

#include "shortcut/dropping/sources.h"

namespace cubake::dropping {

Blanker::Blanker(const Tokens& tokens)
    : tokens_(tokens), text_(tokens.text()), directive_(tokens.directives().begin()) {
  result_.reserve(text_.size());
}

void Blanker::blank(Range range, std::string_view replacement) {
  const auto directives_end = tokens_.directives().end();
  while (directive_ != directives_end && directive_->next_token < range.begin) ++directive_;
  for (; directive_ != directives_end && directive_->next_token == range.begin; ++directive_) {
    if (kind_of(*directive_) != DirectiveKind::kBinding) continue;
    copy_to(directive_->offset);
    done_ += directive_->line.size();
  }
  copy_to(tokens_.offset(range.begin));
  result_ += replacement;
  for (; directive_ != directives_end && directive_->next_token < range.end; ++directive_) {
    copy_newlines_to(directive_->offset);
    if (kind_of(*directive_) != DirectiveKind::kBinding) result_ += directive_->line;
    done_ += directive_->line.size();
  }
  const size_t end = tokens_.offset(range.end - 1) + 1;
  const std::string_view gone = text_.substr(done_, end - done_);
  copy_newlines_to(end);
  if (replacement.empty() && end < text_.size() && text_[end] != '\n') {
    result_.append(gone.size() - (gone.rfind('\n') + 1), ' ');  // What follows keeps its column.
  }
}

std::string Blanker::finish() {
  copy_to(text_.size());
  return std::move(result_);
}

void Blanker::copy_to(size_t offset) {
  result_ += text_.substr(done_, offset - done_);
  done_ = offset;
}

void Blanker::copy_newlines_to(size_t offset) {
  const std::string_view gone = text_.substr(done_, offset - done_);
  for (size_t at = gone.find('\n'); at != std::string_view::npos; at = gone.find('\n', at + 1)) {
    result_ += '\n';
  }
  done_ = offset;
}

}  // namespace cubake::dropping
