#pragma once
// Makes the cache folder, and decides who may read it. docs/internals/privacy.md has the rule.
// All that is stored below it is written through system/private_files.h, except the finished
// libraries of `cubake.load` and their records.

#include <string>

#include "config/settings.h"
#include "support/environment.h"

namespace cubake {

/// Makes the cache folder if it is missing, and then does as `protect_cache_folder`. It never
/// throws: whoever writes next learns why the folder cannot be used.
void prepare_cache_folder(const Settings& settings, const Environment& env);
/// Closes the default folder to other users, and in any folder the parts that are open to them.
void protect_cache_folder(const Settings& settings, const Environment& env);

/// Empty, unless a stranger has made one of the cache's parts, as anybody can in `/tmp`.
std::string why_cache_is_untrusted(const Settings& settings);
/// Puts the spare folder in the place of such a cache. Throws Error if there is none.
Settings with_trusted_cache(Settings settings, const Environment& env);

/// Prepares the cache folder and `CacheLayout::libraries`. When root fills a folder that it named,
/// as in an image, other users may read that one. So it must hold only what a warm load needs,
/// with the permissions that this returns (`& 0666` for a file). Source text and compilers'
/// messages are private there too. Throws Error.
unsigned prepare_library_folder(const Settings& settings, const Environment& env);

/// A temporary folder to use when the cache cannot be written. Code is loaded from it, so it is
/// empty unless the folder is there and is this user's alone.
std::string spare_cache_folder(const Environment& env, bool make);

}  // namespace cubake
