#pragma once

#include <string>
#include <string_view>

namespace cubake {

/// The object with other bytes in one section, and the later sections moved as an assembler would
/// have placed them. Nothing may refer to a place inside that section but its first byte. Throws
/// Error if the object is malformed.
std::string with_section_replaced(std::string_view object, size_t index, std::string_view bytes);

}  // namespace cubake
