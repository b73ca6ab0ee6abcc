#include "executor/memory_guesses.h"

#include <gtest/gtest.h>

namespace cubake {
namespace {

constexpr Bytes kGuess = 3600 * kMiB;

/// After ten seconds of one cicc, which grows by `rate` each second once it has 400 MiB.
Bytes lowered_at(Bytes rate) {
  MemoryGuesses guesses;
  for (unsigned age = 1; age <= 10; ++age) {
    guesses.begin_round();
    guesses.observe(TaskId{1}, "cicc", age, 400 * kMiB + age * rate);
    if (age < 3) EXPECT_EQ(guesses.lowered("cicc", kGuess, true), kGuess);
  }
  return guesses.lowered("cicc", kGuess, false);
}

TEST(MemoryGuesses, FallOnlyWhenARunningStepHasStoppedGrowing) {
  EXPECT_EQ(lowered_at(0), 600 * kMiB);
  EXPECT_EQ(lowered_at(100 * kMiB), kGuess);
}

TEST(MemoryGuesses, LetOneStepTryWithLess) {
  EXPECT_EQ(MemoryGuesses().lowered("cicc", kGuess, true), kGuess / 3);
  EXPECT_EQ(MemoryGuesses().lowered("cicc", kGuess, false), kGuess);
}

}  // namespace
}  // namespace cubake
