#include "shortcut/kept_includes/divided_source.h"

#include "shortcut/preamble/directives.h"
#include "support/text.h"

namespace cubake::kept_includes {
namespace {

// This only spares a try. An include in any other spelling shows in the preprocessor's output.
bool is_include(std::string_view line) {
  line = trim(line);
  return line.starts_with('#') && trim(line.substr(1)).starts_with("include");
}

}  // namespace

std::optional<DividedSource> divide_source(std::string_view text) {
  DividedSource source;
  size_t end = 0;
  int depth = 0;
  bool has_new_include = false;
  for (const Directive& directive : leading_directives(text)) {
    // Others, such as `#line`, set a state that the table of macros does not hold.
    if (!is_one_of(directive.name, {"include", "define", "undef", "pragma", "if", "ifdef", "ifndef",
                                    "elif", "else", "endif"}))
      break;
    source.may_look_beside |= is_one_of(directive.name, {"if", "elif"});
    depth += directive.name.starts_with("if") ? 1 : directive.name == "endif" ? -1 : 0;
    if (directive.name == "include") {
      has_new_include = true;
      source.may_look_beside |= directive.argument.starts_with('"');
    }
    if (has_new_include && depth == 0) {
      end = directive.end;
      has_new_include = false;
    }
  }
  source.head = text.substr(0, end);
  source.rest = text.substr(end);
  if (end == 0 || std::ranges::any_of(split(source.rest, '\n'), is_include) ||
      contains_any(source.rest, {"pop_macro", "dependency \""})) {
    return std::nullopt;
  }
  return source;
}

}  // namespace cubake::kept_includes
