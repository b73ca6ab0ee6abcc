#include "schedule/remote_queue.h"

#include <algorithm>
#include <bit>

#include "support/assert.h"

namespace cubake::scheduling {

Seconds RemoteQueue::Member::elapsed(Seconds now) const {
  return std::min(estimate.duration, now - sent_at.value_or(now));
}

bool RemoteQueue::can_hold(Bytes memory) const {
  return room_.cores > 0 && memory <= room_.largest && declared_for(memory) <= room_.memory;
}

// A cluster keeps a queue for each distinct request, so there are only two sizes to a doubling.
Bytes RemoteQueue::declared_for(Bytes memory) const {
  const Bytes power = std::bit_ceil(std::max(memory, 512 * kMiB));
  const Bytes between = power / 4 * 3;
  return std::min(power > kGiB && memory <= between ? between : power, room_.largest);
}

bool RemoteQueue::suits(Estimate estimate) const {
  constexpr Seconds kShortest = 2;
  return estimate.duration >= std::max(kShortest, 2 * room_.overhead) && can_hold(estimate.memory);
}

Seconds RemoteQueue::wait() const {
  Seconds work = 0;
  double byte_seconds = 0;
  for (const auto& [id, member] : members_) {
    if (member.sent_at) continue;
    work += member.estimate.duration;
    byte_seconds += member.estimate.duration * static_cast<double>(member.declared);
  }
  return std::max(work / room_.cores, byte_seconds / static_cast<double>(room_.memory));
}

void RemoteQueue::add(TaskId id, Estimate estimate, Seconds path) {
  CUBAKE_ASSERT(!members_.contains(id));
  members_[id] = {estimate, path, std::nullopt, declared_for(estimate.memory)};
}

void RemoteQueue::erase(TaskId id) { members_.erase(id); }

std::optional<TaskId> RemoteQueue::first() const {
  std::optional<TaskId> found;
  Seconds longest = -1;
  for (const auto& [id, member] : members_) {
    if (member.sent_at || member.path <= longest) continue;
    found = id;
    longest = member.path;
  }
  return found;
}

std::vector<RemoteStart> RemoteQueue::send(Seconds now) {
  unsigned cores = 0;
  Bytes memory = 0;
  for (const auto& [id, member] : members_) {
    if (!member.sent_at) continue;
    ++cores;
    memory += member.declared;
  }
  std::vector<RemoteStart> remote_starts;
  for (; cores < room_.cores; ++cores) {
    const std::optional<TaskId> id = first();
    if (!id) break;
    Member& member = members_.at(*id);
    memory += member.declared;
    if (memory > room_.memory || member.declared > room_.largest) break;
    member.sent_at = now;
    remote_starts.push_back({*id, member.declared});
  }
  return remote_starts;
}

std::vector<TaskId> RemoteQueue::stranded() const {
  std::vector<TaskId> ids;
  for (const auto& [id, member] : members_) {
    if (!member.sent_at && !can_hold(member.declared)) ids.push_back(id);
  }
  return ids;
}

Seconds RemoteQueue::work_left(Seconds now) const {
  Seconds work = 0;
  for (const auto& [id, member] : members_) work += member.estimate.duration - member.elapsed(now);
  return work;
}

Seconds RemoteQueue::longest_path(Seconds now) const {
  Seconds path = 0;
  for (const auto& [id, member] : members_)
    path = std::max(path, member.path - member.elapsed(now));
  return path;
}

}  // namespace cubake::scheduling
