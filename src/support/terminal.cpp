#include "support/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

namespace cubake {
namespace {

// By the first byte alone. Guessing too wide only cuts a name a little early.
size_t columns_of_byte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  if ((byte & 0xc0) == 0x80) return 0;
  return byte >= 0xe3 ? 2 : 1;
}

}  // namespace

std::optional<TerminalSize> terminal_size(int fd) {
  winsize size{};
  if (::ioctl(fd, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return std::nullopt;
  return TerminalSize{size.ws_row, size.ws_col};
}

bool takes_escapes(int fd, const Environment& env) {
  return !is_one_of(env.get("TERM"), {"", "dumb", "unknown"}) && terminal_size(fd);
}

bool takes_colour(int fd, const Environment& env) {
  return env.get("NO_COLOR").empty() && takes_escapes(fd, env);
}

bool is_in_foreground(int fd, pid_t group) {
  const pid_t owner = ::tcgetpgrp(fd);
  // A terminal that does not control this session has no job control to respect.
  return owner < 0 || owner == group;
}

std::string fresh_line(int fd, const Environment& env) {
  const auto size = terminal_size(fd);
  if (!size || !takes_escapes(fd, env)) return "";
  // A full row of spaces wraps only if it did not start in the first column.
  return std::string(size->columns, ' ') + "\r\x1b[K";
}

size_t width_of(std::string_view text) {
  size_t width = 0;
  for (const char c : text) width += columns_of_byte(c);
  return width;
}

std::string_view prefix_of_width(std::string_view text, size_t width) {
  size_t end = 0;
  for (size_t used = 0; end < text.size(); ++end) {
    used += columns_of_byte(text[end]);
    if (used > width) break;
  }
  return text.substr(0, end);
}

std::string cut_to_width(std::string_view text, size_t width) {
  if (width_of(text) <= width) return std::string(text);
  const size_t dots = std::min<size_t>(width, 3);
  return std::string(prefix_of_width(text, width - dots)).append(dots, '.');
}

}  // namespace cubake
