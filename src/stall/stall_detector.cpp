#include "stall/stall_detector.h"

#include <algorithm>

#include "system/kernel_files.h"

namespace cubake::stall {
namespace {

// A Python loop that polls twenty times a second uses a tenth of this.
constexpr double kLeastShareOfACore = 0.02;
// Far more than a spinner prints, and a tenth of the slowest mobile link.
constexpr double kLeastBytesPerSecond = 1024;
constexpr size_t kLeastWakeups = 3;
// More than the headers of a few packets.
constexpr Bytes kLeastDelivery = 512;

}  // namespace

void StallDetector::observe(Activity activity) {
  using kernel::minus_or_zero;
  if (last_) {
    Interval& interval = window_.emplace_back(Interval{.start = last_->time});
    interval.received = {minus_or_zero(activity.received.loopback, last_->received.loopback),
                         minus_or_zero(activity.received.others, last_->received.others)};
    for (const auto& [pid, now] : activity.processes) {
      const auto found = last_->processes.find(pid);
      if (found == last_->processes.end()) {
        interval.new_processes = true;
        continue;
      }
      const Counters& before = found->second;
      interval.cpu += std::max(now.cpu - before.cpu, 0.0);
      interval.bytes += minus_or_zero(now.read + now.written, before.read + before.written);
      interval.bytes += minus_or_zero(now.resident, before.resident);
      interval.runnable |= now.runnable && before.runnable;
      if (now.wakeups != before.wakeups) interval.woken.push_back(pid);
      if (now.read != before.read) interval.readers.push_back(pid);
    }
  }
  last_ = std::move(activity);
  while (window_.size() > 1 && last_->time - window_[1].start >= kStallTime) window_.pop_front();
  if (!window_is_quiet()) {
    still_since_.reset();
  } else if (!still_since_) {
    still_since_ = window_.front().start;
  }
}

bool StallDetector::wants_sockets(Seconds now) const {
  return sockets_.empty() || now - sockets_.back().first >= kStallTime / 4;
}

void StallDetector::observe_sockets(Seconds now, SocketCounters counters) {
  sockets_.emplace_back(now, std::move(counters));
  while (sockets_.size() > 2 && now - sockets_.front().first > kStallTime) sockets_.pop_front();
}

std::optional<bool> StallDetector::receives(std::uint64_t socket) const {
  if (sockets_.size() < 2 || !sockets_.back().second.contains(socket)) return std::nullopt;
  const auto& [start, before] = sockets_.front();
  const auto& [end, after] = sockets_.back();
  const Bytes gain =
      kernel::minus_or_zero(after.at(socket), before.contains(socket) ? before.at(socket) : 0);
  return static_cast<double>(gain) >= kLeastBytesPerSecond * (end - start);
}

bool StallDetector::window_is_quiet() const {
  const Seconds length = last_ && !window_.empty() ? last_->time - window_.front().start : 0;
  if (length < kStallTime) return false;
  Seconds cpu = 0;
  Bytes bytes = 0;
  size_t runnable = 0;
  for (const Interval& interval : window_) {
    if (interval.new_processes) return false;
    cpu += interval.cpu;
    bytes += interval.bytes;
    runnable += interval.runnable;
  }
  // A process that an overloaded machine leaves no CPU to is slow, not stuck.
  return cpu < kLeastShareOfACore * length && 2 * runnable <= window_.size() &&
         static_cast<double>(bytes) < kLeastBytesPerSecond * length;
}

Seconds StallDetector::still_for() const {
  return still_since_ && last_ ? last_->time - *still_since_ : 0;
}

bool StallDetector::polls(pid_t pid) const {
  size_t wakeups = 0;
  for (const Interval& interval : window_) wakeups += std::ranges::count(interval.woken, pid);
  return wakeups >= kLeastWakeups;
}

bool StallDetector::is_fed(pid_t pid, bool by_loopback) const {
  size_t wakeups = 0;
  size_t deliveries = 0;
  Bytes just_before = 0;
  for (const Interval& interval : window_) {
    const Bytes received = by_loopback ? interval.received.loopback : interval.received.others;
    if (std::ranges::count(interval.woken, pid) > 0) {
      ++wakeups;
      // If the process has its own counter, the machine's total traffic must not count as its
      // progress.
      const bool is_counted = std::ranges::count(interval.readers, pid) > 0;
      deliveries += !is_counted && received + just_before >= kLeastDelivery;
    }
    just_before = received;
  }
  return deliveries >= kLeastWakeups && 4 * deliveries >= 3 * wakeups;
}

}  // namespace cubake::stall
