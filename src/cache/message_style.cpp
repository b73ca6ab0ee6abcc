#include "cache/message_style.h"

namespace cubake {

bool only_styles_messages(std::string_view variable) {
  return variable.starts_with("LC_") ||
         is_one_of(variable,
                   {"LANG", "LANGUAGE", "LOCPATH", "NLSPATH", "TERM", "COLORTERM", "COLUMNS",
                    "NO_COLOR", "NOCOLOR", "GCC_COLORS", "GCC_URLS", "TERM_URLS"});
}

bool is_style_option(std::string_view flag) {
  return is_one_of(flag,
                   {"-fdiagnostics-color", "-fdiagnostics-color=always", "-fdiagnostics-color=auto",
                    "-fdiagnostics-color=never", "-fno-diagnostics-color"});
}

std::string styled_for(const Words& flags, std::string messages) {
  const bool wants_colour = std::ranges::any_of(flags, [](const std::string& flag) {
    return contains_any(flag, {"diagnostics-color=always", "-fcolor-diagnostics",
                               "diagnostics-urls=always"}) ||
           flag.ends_with("-fdiagnostics-color");
  });
  return wants_colour || !contains(messages, "\x1b") ? std::move(messages)
                                                     : strip_escapes(messages);
}

}  // namespace cubake
