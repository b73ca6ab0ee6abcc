#include "support/assert.h"

#include <cstdio>
#include <cstdlib>

namespace cubake {

void fail_assertion(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "cubake: internal error at %s:%d: expected %s\n", file, line, condition);
  std::abort();
}

}  // namespace cubake
