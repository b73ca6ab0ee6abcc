#include "executor/attempt.h"

#include <csignal>
#include <utility>

#include "support/error.h"
#include "support/process_group.h"
#include "system/processes.h"

namespace cubake {
namespace {

constexpr std::chrono::milliseconds kPollingInterval{10};

}  // namespace

Attempt::Attempt(Hooks hooks, StepGroups& groups) : hooks_(std::move(hooks)), groups_(groups) {
  try {
    thread_ = std::thread([this] { work(); });
  } catch (const std::system_error& error) {
    fail("cannot start a thread: " + std::string(error.what()), EAGAIN);
    hooks_.on_end();
  }
}

Attempt::~Attempt() {
  stop();
  kill_at_ = 0;
  enforce_stop();
  if (thread_.joinable()) thread_.join();
}

void Attempt::work() {
  try {
    result_ = hooks_.run(*this);
  } catch (const Error& error) {
    fail(error.what(), error.code());
  } catch (const std::exception& error) {
    fail(error.what(), 0);
  }
  set_process_group(0);
  hooks_.on_end();
}

void Attempt::fail(const std::string& what, int code) {
  result_ = {{.status = {1}, .err = "cubake: " + printable(what) + '\n'}};
  error_ = code != 0 ? code : -1;
}

void Attempt::stop() {
  const std::lock_guard lock(mutex_);
  if (stopped_.exchange(true)) return;
  kill_at_ = monotonic_now() + kTimeToCleanUp;
  if (group_ > 0) ::kill(-group_, SIGTERM);
  wake_.notify_all();
}

void Attempt::enforce_stop() {
  const std::lock_guard lock(mutex_);
  if (stopped_ && group_ > 0 && monotonic_now() >= kill_at_) ::kill(-group_, SIGKILL);
}

void Attempt::grant_slot() {
  const std::lock_guard lock(mutex_);
  has_slot_ = true;
  wake_.notify_all();
}

void Attempt::send_to_cluster(Bytes memory) {
  const std::lock_guard lock(mutex_);
  remote_memory_ = memory;
  wake_.notify_all();
}

Bytes Attempt::memory() const {
  const pid_t group = group_;
  return group > 0 ? tree_memory(group) : 0;
}

void Attempt::set_process_group(pid_t group) {
  const std::lock_guard lock(mutex_);
  if (group != group_) groups_.replace(group_.exchange(group), group);
  if (stopped_ && group > 0) ::kill(-group, SIGTERM);
}

void Attempt::wait_without_slot(const std::function<bool()>& ready) {
  if (stopped_ || ready()) return;
  hooks_.on_suspend();
  while (!stopped_ && !ready()) std::this_thread::sleep_for(kPollingInterval);
  ask(hooks_.on_resume);
}

void Attempt::wait_unless_idle(const std::function<bool()>& ready, Seconds patience) {
  if (stopped_ || ready()) return;
  has_slot_ = false;
  hooks_.on_park(patience);
  while (!stopped_ && !has_slot_ && !ready()) std::this_thread::sleep_for(kPollingInterval);
  if (!has_slot_) ask(hooks_.on_resume);
}

// A step that the cluster has finished has too little work left to need a slot.
void Attempt::try_remotely(const RemoteRun& run) {
  if (!has_slot_) ask(hooks_.on_resume);  // The step has already run on the cluster once.
  if (stopped_) return;
  const std::optional<Bytes> memory = ask(hooks_.on_offer);
  if (memory && !stopped_ && !run(*memory) && !stopped_) ask(hooks_.on_resume);
}

std::optional<Bytes> Attempt::ask(const std::function<void()>& hook) {
  std::unique_lock lock(mutex_);
  has_slot_ = false;
  hook();
  wake_.wait(lock, [this] { return has_slot_ || remote_memory_ || stopped_; });
  return std::exchange(remote_memory_, std::nullopt);
}

}  // namespace cubake
