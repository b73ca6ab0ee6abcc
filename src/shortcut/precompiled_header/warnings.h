#pragma once

#include <string>
#include <string_view>

#include "shortcut/precompiled_header/pragmas.h"

namespace cubake {

/// gcc's `messages` without the warnings that the precompiled header's pragmas had turned off. Such
/// come up when a template of the header is instantiated later.
std::string without_silenced(std::string_view messages, const Pragmas& pragmas);

}  // namespace cubake
