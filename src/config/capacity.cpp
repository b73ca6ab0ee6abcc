#include "config/capacity.h"

#include <algorithm>

namespace cubake {
namespace {

// Processes that exist whatever the number of slots: the build tool, its shell and cubake itself.
constexpr unsigned kFixedProcesses = 8;
// A slot needs a thread, a driver and a compiler for its step, a worker thread, and two of ninja's
// waiting commands ("edges") with their shells. Threads count against the limit on processes.
constexpr unsigned kProcessesPerSlot = 8;
constexpr unsigned kProcessesPerEdge = 2;
constexpr unsigned kFixedDescriptors = 24;
constexpr unsigned kDescriptorsPerSlot = 8;
constexpr unsigned kUsualWidth = 256;

// How many pieces of `size` fit in what `taken` leaves of `total`; at least one.
unsigned pieces_in(unsigned total, unsigned taken, unsigned size) {
  return std::max(1U, (total - std::min(total, taken)) / size);
}

}  // namespace

Capacity capacity_of(const Settings& settings, const Limits& limits) {
  const unsigned processes = limits.processes.value_or(~0U);
  const unsigned most_descriptors = std::max(limits.descriptors, limits.most_descriptors);
  Capacity capacity;
  capacity.slots = std::min({settings.jobs.value_or(limits.cpus),
                             pieces_in(processes, kFixedProcesses, kProcessesPerSlot),
                             pieces_in(most_descriptors / 2, 0, kDescriptorsPerSlot)});
  capacity.workers = std::min(capacity.slots, limits.cpus);
  capacity.descriptors =
      std::clamp(2 * kDescriptorsPerSlot * capacity.slots, limits.descriptors, most_descriptors);
  capacity.clients =
      pieces_in(capacity.descriptors, kFixedDescriptors + kDescriptorsPerSlot * capacity.slots, 1);
  // ninja does not raise its soft limit on descriptors, and holds a pipe for each running edge.
  capacity.width =
      std::min({std::max(kUsualWidth, 4 * capacity.slots), capacity.clients,
                pieces_in(limits.descriptors, kFixedDescriptors, 1),
                pieces_in(processes, kFixedProcesses + kProcessesPerSlot / 2 * capacity.slots,
                          2 * kProcessesPerEdge)});
  return capacity;
}

Bytes memory_for_steps(const Settings& settings, const Limits& limits, Bytes free, MemoryUse use) {
  const Bytes reserve = std::clamp(limits.memory / 25, 32 * kMiB, kGiB);
  const auto less = [](Bytes total, Bytes part) { return total - std::min(total, part); };
  const Bytes real = less(use.steps + free, reserve);
  return settings.memory ? std::min(real, less(*settings.memory, use.outside)) : real;
}

}  // namespace cubake
