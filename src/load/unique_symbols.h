#pragma once
// gcc marks the statics of inline functions and templates as unique. The dynamic loader then binds
// every library in a process to the first one of each name.

#include <string>

namespace cubake::load {

/// The library as `-fno-gnu-unique` would have made it: those symbols are weak, so it uses its own.
std::string without_unique_symbols(std::string library);

}  // namespace cubake::load
