#include "support/terminal.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace cubake {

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
  // The call fails if this is not the controlling terminal, and then there is no job control.
  return owner < 0 || owner == group;
}

std::string fresh_line(int fd, const Environment& env) {
  const auto size = terminal_size(fd);
  if (!size || !takes_escapes(fd, env)) return "";
  // A full row of spaces wraps only if it did not start in the first column.
  return std::string(size->columns, ' ') + "\r\x1b[K";
}

size_t width_of(std::string_view text) {
  // fmt pads by columns, and no text has more columns than bytes.
  const size_t padding = fmt::formatted_size("{:{}}", text, text.size()) - text.size();
  return text.size() - padding;
}

std::string_view prefix_of_width(std::string_view text, size_t width) {
  if (width >= text.size()) return text;
  return text.substr(0, fmt::formatted_size("{:.{}}", text, width));
}

std::string cut_to_width(std::string_view text, size_t width) {
  if (width_of(text) <= width) return std::string(text);
  const size_t dots = std::min<size_t>(width, 3);
  return std::string(prefix_of_width(text, width - dots)).append(dots, '.');
}

}  // namespace cubake
