#include "cache/store/claim.h"

#include <cstring>

#include "system/process_status.h"

namespace cubake {
namespace {

// Each key has a range of the file to itself. The length of the lock encodes the owner's process
// id, because this kind of lock does not reveal its owner.
constexpr int kProcessIdBits = 23;
constexpr Seconds kLongestWait = 30 * 60;

off_t range_of(const Digest& key) {
  std::uint64_t number = 0;
  std::memcpy(&number, key.bytes.data(), sizeof number);
  return static_cast<off_t>(number >> (kProcessIdBits + 2) << kProcessIdBits);
}

}  // namespace

Claim::Claim(const std::string& path, const Digest& key)
    : lock_(path, range_of(key), ::getpid()), give_up_at_(monotonic_now() + kLongestWait) {}

bool Claim::take() {
  if (lock_.try_lock() || monotonic_now() > give_up_at_) return true;
  const std::optional<off_t> owner = lock_.other_lock_length();
  return owner && is_suspended(static_cast<pid_t>(*owner));
}

}  // namespace cubake
