#pragma once
// nvcc names a file's private things after its first external definition. If it has none, they get
// a random name in each run, and gcc names the sections of an LTO object in that way too. Two
// copies of such an object clash in a link, where the objects of two runs would not.

#include <string>
#include <string_view>

namespace cubake {

/// A new value for -frandom-seed, which lets two runs of one compile agree on their names.
std::string fresh_seed();

/// Whether a program could be linked from the objects of two runs, but not from two copies of this.
bool must_be_unique(std::string_view object, std::string_view random_name);

}  // namespace cubake
