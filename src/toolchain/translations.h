#pragma once
// gcc, ld, bash and the C library speak the user's language, while cubake knows their English.

#include <string>
#include <string_view>

#include "support/environment.h"

namespace cubake {

/// The messages, with the phrases that cubake looks for turned back into English. It goes by this
/// process's locale and the tools' own catalogs. The lines stay in place. Thread-safe.
std::string in_english(std::string_view messages);

/// Whether the system's gcc may speak another language under these variables.
bool gcc_has_translation(const Environment& env);

}  // namespace cubake
