#pragma once
// The Python process that waits for this one. It reads pairs of a kind and a text, each ended by a
// NUL, and keeps this process's input open for as long as it wants the library.

#include <string>
#include <string_view>

namespace cubake::load {

/// All of the request's bytes.
std::string hear_request();

/// `kind` is one that python/cubake/_jit/core.py knows.
void tell(std::string_view kind, std::string_view text);

/// Waits that long, or until `other` can be read, and says whether the caller has gone.
bool caller_is_gone(int milliseconds, int other = -1);

}  // namespace cubake::load
