#include "executor/memory_guesses.h"

#include <algorithm>
#include <utility>

namespace cubake {

void MemoryGuesses::begin_round() {
  earlier_ = std::exchange(steps_, {});
  tools_.clear();
}

void MemoryGuesses::observe(TaskId task, const std::string& tool, Seconds age, Bytes peak) {
  constexpr Seconds kWindow = 3;
  constexpr Seconds kHorizon = 30;
  Growth growth = earlier_[task];
  if (age >= growth.age + kWindow && peak >= growth.peak) {
    growth = {age, peak, static_cast<double>(peak - growth.peak) / (age - growth.age)};
  }
  steps_[task] = growth;
  std::optional<Bytes>& most = tools_[tool];
  if (!growth.rate) return;
  most = std::max(most.value_or(0), peak + peak / 2 + static_cast<Bytes>(kHorizon * *growth.rate));
}

// One step may try with a third, which is about what a typical one needs.
Bytes MemoryGuesses::lowered(const std::string& tool, Bytes guess, bool is_first) const {
  const auto running = tools_.find(tool);
  if (running == tools_.end()) return is_first ? guess / 3 : guess;
  return std::clamp(running->second.value_or(guess), guess / 8, guess);
}

}  // namespace cubake
