#include "capture/client/plain_slots.h"

#include <fcntl.h>
#include <poll.h>

#include <cerrno>

#include "support/files.h"

namespace cubake {
namespace {

constexpr int kSlotPollMilliseconds = 20;

// A ninja with a raised -j can outlive the launch and its folder, so its edges lock a file that
// lasts exactly as long as it does. Nothing is written there.
Fd open_slot_file(const Launch& launch) {
  if (launch.wide_ninja != 0) {
    const std::string path = "/proc/" + std::to_string(launch.wide_ninja) + "/comm";
    if (Fd file(::open(path.c_str(), O_WRONLY | O_CLOEXEC)); file) return file;
  }
  const std::string path = join_path(launch.folder, "slots");
  return Fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
}

}  // namespace

PlainSlots::PlainSlots(const Launch& launch)
    : file_(open_slot_file(launch)), jobs_(launch.jobs), depth_(launch.depth) {}

// Each depth has its own bytes, so that an edge never holds what its sub-build waits for.
bool PlainSlots::lock(int command, short type, unsigned byte) const {
  struct flock range = {.l_type = type, .l_start = off_t{depth_} * (jobs_ + 1) + byte, .l_len = 1};
  return ::fcntl(file_.get(), command, &range) == 0;
}

bool PlainSlots::take() {
  // Waiters queue on the byte after the slots, so that only the first of them polls.
  if (!lock(F_OFD_SETLKW, F_WRLCK, jobs_)) return false;
  while (true) {
    for (unsigned slot = 0; slot < jobs_; ++slot) {
      const bool taken = lock(F_OFD_SETLK, F_WRLCK, slot);
      if (!taken && (errno == EAGAIN || errno == EACCES)) continue;
      lock(F_OFD_SETLK, F_UNLCK, jobs_);
      return taken;
    }
    ::poll(nullptr, 0, kSlotPollMilliseconds);
  }
}

}  // namespace cubake
