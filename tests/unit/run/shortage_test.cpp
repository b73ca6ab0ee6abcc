#include "run/shortage.h"

#include <gtest/gtest.h>

namespace cubake {

TEST(Shortage, AKilledCompilerIsToldFromACompileError) {
  const auto behind = [](const char* err) { return shortage_behind({{1}, "", err}, 0); };
  EXPECT_EQ(behind("g++: fatal error: Killed signal terminated program cc1plus"),
            Shortage::kMemory);
  EXPECT_EQ(
      behind("gcc: fatal error: cannot execute 'cc1': vfork: Resource temporarily unavailable"),
      Shortage::kProcesses);
  EXPECT_EQ(behind("g++: internal compiler error: Killed (program cc1plus)"), Shortage::kMemory);
  EXPECT_EQ(behind("gcc: error: vfork: Cannot allocate memory"), Shortage::kMemory);
  EXPECT_EQ(behind("a.c:1: error: expected ';'\n  puts(\"out of memory\")"), Shortage::kNone);
  EXPECT_EQ(behind("a.y:1: error: YY_(\"memory exhausted\")"), Shortage::kNone);
}

}  // namespace cubake
