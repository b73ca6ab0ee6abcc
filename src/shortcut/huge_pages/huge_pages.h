#pragma once
// A compiler chases pointers through a gigabyte or more. With pages of 2 MB it takes a fiftieth of
// the page faults, and misses the TLB far less.

#include "support/environment.h"

namespace cubake {

/// Makes a compiler ask for transparent huge pages, unless the kernel has them turned off.
Environment with_huge_pages(const Environment& env);

}  // namespace cubake
