#include "shortcut/own_errors.h"

#include "report/first_error.h"
#include "shortcut/fork/protocol.h"

namespace cubake {

// NVIDIA's tools write "k.cu(9): error: text", and gcc writes "k.cpp:9:3: error: text".
std::optional<FirstError> first_error_in(const Outcome& outcome) {
  constexpr std::string_view kMark = ": error: ";
  if (outcome.status.code == 0 || outcome.status.signal != 0 ||
      contains(outcome.err, forking::kMark)) {
    return std::nullopt;
  }
  const std::string messages = strip_escapes(outcome.err);
  const std::string_view line = first_error_line(messages);
  const size_t mark = line.find(kMark);
  if (mark == std::string_view::npos) return std::nullopt;
  const size_t file_end = line.substr(0, mark).find_last_not_of("0123456789:()") + 1;
  if (file_end == 0 || file_end == mark) return std::nullopt;
  return FirstError{std::string(line.substr(0, file_end)),
                    std::string(line.substr(mark + kMark.size()))};
}

bool fails_outside(std::string_view folder, const Outcome& outcome) {
  const std::optional<FirstError> error = first_error_in(outcome);
  return error && !error->file.starts_with(folder);
}

bool is_plain_mistake_in(std::string_view source, const Outcome& outcome) {
  const std::optional<FirstError> error = first_error_in(outcome);
  return error && error->file == source &&
         (starts_with_any(error->text,
                          {"expected ", "no matching function", "no match for ", "cannot convert ",
                           "could not convert ", "too few arguments", "too many arguments"}) ||
          contains_any(error->text, {" was not declared in this scope", " has no member named ",
                                     " is not a member of ", " does not name a type"}));
}

}  // namespace cubake
