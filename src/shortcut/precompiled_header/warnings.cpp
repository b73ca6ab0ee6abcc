#include "shortcut/precompiled_header/warnings.h"

#include <utility>

#include "support/text.h"

namespace cubake {
namespace {

/// A warning or an error, with the lines that lead up to it and its notes.
struct Message {
  std::string text;
  std::string option;
  Words places;  ///< Each starts like "file:line:". gcc obeys the pragmas at these.
};

bool quotes_source(std::string_view line) {
  const size_t bar = line.find_first_not_of(" +.0123456789");
  return bar != 0 && bar != std::string_view::npos && line[bar] == '|';
}

std::string option_of(std::string_view line) {
  const size_t open = line.rfind(" [-W");
  if (open == std::string_view::npos || !line.ends_with(']')) return "";
  const std::string_view option = line.substr(open + 2);
  return std::string(option.substr(0, option.find_first_of("=]")));
}

std::vector<Message> read_messages(std::string_view text) {
  std::vector<Message> messages(1);
  Message next;
  while (!text.empty()) {
    const std::string_view raw = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(raw.size());
    const std::string line = strip_escapes(raw.substr(0, raw.find('\n')));
    next.text += raw;
    if (quotes_source(line) || contains(line, ": note: ")) {
      if (contains(line, ": note: in expansion of macro")) messages.back().places.push_back(line);
      messages.back().text += std::exchange(next, {}).text;
    } else if (contains(line, ": warning: ") || contains(line, "error: ")) {
      next.option = option_of(line);
      next.places.push_back(line);
      messages.push_back(std::exchange(next, {}));
    } else if (line.starts_with("    inlined from ") && contains(line, " at ")) {
      next.places.push_back(line.substr(line.rfind(" at ") + 4));
    }
  }
  messages.push_back(std::move(next));
  return messages;
}

bool is_silenced(const Message& message, const Pragmas& pragmas) {
  return std::any_of(message.places.begin(), message.places.end(), [&](const std::string& place) {
    const auto fields = split(place, ':');
    const size_t line = fields.size() > 1 ? parse_number<size_t>(fields[1]).value_or(0) : 0;
    return pragmas.silences(message.option, fields[0], line) ||
           pragmas.silences(message.option + '=', fields[0], line);
  });
}

// Such a warning comes first, and has a program's name or `<command-line>` in place of a line.
size_t end_of_command_warnings(std::string_view text) {
  size_t at = 0;
  for (size_t end = 0; (end = text.find('\n', at)) != std::string_view::npos; at = end + 1) {
    const std::string line = strip_escapes(text.substr(at, end - at));
    const size_t colon = std::min(line.find(':'), line.size());
    if (!starts_with_any(line, {"cc1: ", "cc1plus: ", "<command-line>: "}) &&
        !line.substr(colon).starts_with(": warning: ")) {
      break;
    }
  }
  return at;
}

}  // namespace

std::string joined_messages(std::string_view header, std::string_view rest) {
  return std::string(rest).insert(end_of_command_warnings(rest),
                                  header.substr(end_of_command_warnings(header)));
}

std::string without_silenced(std::string_view messages, const Pragmas& pragmas) {
  std::string kept;
  for (const Message& message : read_messages(messages)) {
    if (message.option.empty() || !is_silenced(message, pragmas)) kept += message.text;
  }
  return kept;
}

}  // namespace cubake
