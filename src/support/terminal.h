#pragma once
// What a terminal supports, and how to cut text to its width.

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "support/environment.h"

namespace cubake {

struct TerminalSize {
  size_t rows = 0;
  size_t columns = 0;

  bool operator==(const TerminalSize&) const = default;
};

/// Nothing if `fd` is not a terminal, or does not know its size.
std::optional<TerminalSize> terminal_size(int fd);
/// Whether `fd` is a terminal that understands escape sequences.
bool takes_escapes(int fd, const Environment& env);
bool takes_colour(int fd, const Environment& env);
/// False while the terminal belongs to another job, such as the shell after `&` or `bg`.
bool is_in_foreground(int fd, pid_t group);
/// Leaves the cursor at the start of an empty line, and wastes none if it is there already.
std::string fresh_line(int fd, const Environment& env);

// These take printable text. East Asian characters and emoji count as two columns.
size_t width_of(std::string_view text);
std::string_view prefix_of_width(std::string_view text, size_t width);
/// Ends in "..." if it had to be cut.
std::string cut_to_width(std::string_view text, size_t width);

}  // namespace cubake
