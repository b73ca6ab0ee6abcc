#pragma once
// The locale and the terminal change only the look of a compiler's messages, so they cause no miss.

#include <string>

#include "support/text.h"

namespace cubake {

bool only_styles_messages(std::string_view variable);
bool is_style_option(std::string_view flag);
/// Stored messages, without their colours unless these flags ask for some.
std::string styled_for(const Words& flags, std::string messages);

}  // namespace cubake
