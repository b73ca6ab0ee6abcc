#pragma once
// Comparing the digests of torch's thousands of headers would make a warm load slow. A stamp
// records the identity of each file at a time when all digests matched. While those identities are
// unchanged, the digests need no check.

#include <optional>

#include "run/accesses.h"

namespace cubake::load {

/// The conditions behind `accesses` must have been checked just now. Nothing if a file is so new
/// that it could change again without getting another timestamp.
std::optional<std::string> make_stamp(const Accesses& accesses, const std::string& cwd);
bool stamp_holds(std::string_view stamp, const std::string& cwd);

}  // namespace cubake::load
