#include "background/guard.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "system/processes.h"

namespace cubake::background {
namespace {

constexpr Seconds kLongestWork = 15 * 60;
constexpr Bytes kMostMemory = 4 * kGiB;
// It leaves this much for one step of a build that starts meanwhile.
constexpr Bytes kLeastFreeMemory = 2 * kGiB;
constexpr timespec kInterval{0, 100'000'000};

}  // namespace

Guard::Guard(const Settings& settings, const Environment& env)
    : settings_(settings),
      machine_(env),
      deadline_(monotonic_now() + kLongestWork),
      cache_(::open(settings.cache_dir.c_str(), O_PATH | O_CLOEXEC)) {
  sigemptyset(&signals_);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals_, signal);
  ::pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  stopped_ = has_reason_to_stop();
  thread_ = std::thread([this] { watch(); });
}

Guard::~Guard() {
  stopped_ = true;
  thread_.join();
}

// A test of the name alone would miss a removal, because the next write makes the folder again.
bool Guard::is_cache_removed() const {
  struct stat held {};
  struct stat named {};
  return ::fstat(cache_.get(), &held) != 0 || ::stat(settings_.cache_dir.c_str(), &named) != 0 ||
         held.st_ino != named.st_ino;
}

bool Guard::has_reason_to_stop() const {
  return monotonic_now() > deadline_ || is_cache_removed() ||
         machine_.free_memory() < kLeastFreeMemory ||
         tree_memory(::getpid()) > std::min(kMostMemory, settings_.memory.value_or(kMostMemory));
}

void Guard::watch() {
  while (!stopped_ && ::sigtimedwait(&signals_, nullptr, &kInterval) < 0 && !has_reason_to_stop()) {
  }
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  if (group_ > 0) ::kill(-group_, SIGKILL);
}

void Guard::set_process_group(pid_t group) {
  const std::lock_guard lock(mutex_);
  group_ = group;
  if (stopped_ && group > 0) ::kill(-group, SIGKILL);
}

void Guard::wait_without_slot(const std::function<bool()>& ready) {
  while (!stopped_ && !ready()) ::nanosleep(&kInterval, nullptr);
}

}  // namespace cubake::background
