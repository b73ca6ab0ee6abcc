#pragma once
// Readers for the values of options. Each throws Error with what the value should have been.

#include <functional>
#include <string>
#include <string_view>

#include "support/units.h"

namespace cubake {

bool read_switch(std::string_view value);
unsigned read_count(std::string_view value, unsigned most);
Bytes read_size(std::string_view value);
std::string read_path(std::string_view value);

/// Calls `store`. If that throws Error, throws one that also names the value and its `origin`,
/// which is a flag, a variable or a key of a file.
void store_value(const std::function<void(std::string_view)>& store, std::string_view value,
                 std::string_view origin);

}  // namespace cubake
