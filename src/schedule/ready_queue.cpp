#include "schedule/ready_queue.h"

#include <algorithm>
#include <cmath>

#include "support/assert.h"

namespace cubake::scheduling {
namespace {

bool has_longer_path(const Ready& a, const Ready& b) {
  return a.path != b.path ? a.path > b.path : a.id < b.id;
}

bool has_earlier_turn(const Ready& a, const Ready& b) {
  if (a.rank != b.rank) return a.rank < b.rank;
  if (a.opens_command != b.opens_command) return b.opens_command;
  return a.turn != b.turn ? a.turn < b.turn : has_longer_path(a, b);
}

}  // namespace

std::uint8_t size_class_of(Bytes memory) {
  constexpr double kTiny = 16 * kMiB;
  constexpr double kClassesPerDoubling = 4;
  const double ratio = std::max(1.0, static_cast<double>(memory) / kTiny);
  return static_cast<std::uint8_t>(kClassesPerDoubling * std::log2(ratio));
}

bool ReadyQueue::ByPath::operator()(const Ready& a, const Ready& b) const {
  return has_longer_path(a, b);
}

bool ReadyQueue::BySizeThenTurn::operator()(const Ready& a, const Ready& b) const {
  return a.size_class != b.size_class ? a.size_class < b.size_class : has_earlier_turn(a, b);
}

void ReadyQueue::insert(const Ready& task) {
  const bool is_new = by_path_.insert(task).second;
  CUBAKE_ASSERT(is_new);
  by_size_.insert(task);
}

void ReadyQueue::erase(const Ready& task) {
  const size_t erased = by_path_.erase(task) + by_size_.erase(task);
  CUBAKE_ASSERT(erased == 2);
}

std::vector<Ready> ReadyQueue::leaders() const {
  std::vector<Ready> found;
  for (auto at = by_size_.begin(); at != by_size_.end();
       at = by_size_.upper_bound(at->size_class)) {
    found.push_back(*at);
  }
  std::sort(found.begin(), found.end(), has_earlier_turn);
  return found;
}

}  // namespace cubake::scheduling
