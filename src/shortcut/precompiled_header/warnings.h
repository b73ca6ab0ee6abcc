#pragma once

#include <string>
#include <string_view>

#include "shortcut/precompiled_header/pragmas.h"

namespace cubake {

/// gcc's `messages` without the warnings that the precompiled header's pragmas had turned off. Such
/// come up when a template of the header is instantiated later.
std::string without_silenced(std::string_view messages, const Pragmas& pragmas);

/// The messages of one compile, from those of making its header and those of the `rest`. Both runs
/// warn about their command line, but the header's may have been that of another file or package.
std::string joined_messages(std::string_view header, std::string_view rest);

}  // namespace cubake
