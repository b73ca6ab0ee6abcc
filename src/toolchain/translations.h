#pragma once
// gcc, ld, bash and the C library speak the user's language, while cubake knows their English.

#include <string>
#include <string_view>

namespace cubake {

/// The messages, with the phrases that cubake looks for turned back into English. It goes by this
/// process's locale and the tools' own catalogs. The lines stay in place. Thread-safe.
std::string in_english(std::string_view messages);

/// "<built-in>", in that locale.
const std::string& gccs_name_for_built_ins();

}  // namespace cubake
