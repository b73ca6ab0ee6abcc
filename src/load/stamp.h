#pragma once
// To compare the digests of torch's thousands of headers takes longer than a warm load may. A stamp
// says that every path of some accesses still leads to the very file, unwritten since, that it led
// to when their conditions were found to hold. It only ever spares that check.

#include <optional>

#include "run/accesses.h"

namespace cubake::load {

/// The conditions behind `accesses` must have been checked just now. Nothing if a file is too young
/// for its identity to vouch for it.
std::optional<std::string> make_stamp(const Accesses& accesses, const std::string& cwd);
bool stamp_holds(std::string_view stamp, const std::string& cwd);

}  // namespace cubake::load
