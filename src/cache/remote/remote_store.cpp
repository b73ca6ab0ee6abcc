#include "cache/remote/remote_store.h"

#include <thread>
#include <utility>

#include "cache/store/entry.h"

namespace cubake {
namespace {

constexpr double kSlowestBytesPerSecond = 64 * 1024;
constexpr int kMostTimesLate = 3;
constexpr std::chrono::milliseconds kCheckInterval(20);

std::string remote_name_of(const Digest& key) { return "v1/" + key.hex().insert(2, "/"); }

}  // namespace

RemoteStore::Answer RemoteStore::start(Call call, const std::shared_ptr<Transfer>& transfer) const {
  std::packaged_task<std::optional<std::string>()> task(
      [call = std::move(call), transport = transport_, transfer] {
        return call(*transport, *transfer);
      });
  Answer answer = task.get_future();
  std::thread(std::move(task)).detach();
  return answer;
}

bool RemoteStore::await(const Answer& answer, const Transfer& transfer, Seconds latest) {
  const Seconds deadline = monotonic_now() + timeout_;
  while (answer.wait_for(kCheckInterval) != std::future_status::ready) {
    const Seconds extra_time = static_cast<double>(transfer.moved) / kSlowestBytesPerSecond;
    if (!can_get() ||
        monotonic_now() > std::min(deadline + extra_time, std::max(deadline, latest + timeout_)))
      return false;
  }
  has_answered_ = true;
  return true;
}

// Such an entry is small, and what it may save is not known yet.
std::optional<std::string> RemoteStore::get(const Digest& key) { return get_by(key, 0); }

std::optional<std::string> RemoteStore::get_by(const Digest& key, Seconds deadline) {
  if (!can_get()) return std::nullopt;
  try {
    const auto transfer = std::make_shared<Transfer>();
    const Answer answer = start(
        [name = remote_name_of(key)](Transport& transport, Transfer& state) {
          return transport.download(name, state);
        },
        transfer);
    const bool is_there = await(answer, *transfer, deadline);
    downloaded_ += is_there ? (answer.get() ? answer.get()->size() : 0) : transfer->moved.load();
    if (!is_there) {
      const std::scoped_lock lock(mutex_);
      if (closed_ || late_.valid()) {
        transfer->abandoned = true;
      } else if (deadline != 0 && transfer->moved != 0) {
        // The results of longer compiles may still be worth their wait.
        transfer->abandoned = true;
        if (problem_.empty()) problem_ = "sent a result more slowly than it compiles";
      } else {
        late_ = answer;
        closed_ = ++times_late_ == kMostTimesLate;
        if (problem_.empty()) problem_ = "did not answer in time";
      }
      return std::nullopt;
    }
    const std::optional<std::string>& entry = answer.get();
    if (!entry) return std::nullopt;
    std::optional<std::string> bytes = open_entry(key, *entry, kLargestRemoteEntry);
    if (!bytes) note_problem("sent a damaged entry");
    return bytes;
  } catch (const std::exception& error) {
    note_problem(std::string("cannot be used: ") + error.what());
    close();
    return std::nullopt;
  }
}

bool RemoteStore::put(const Digest& key, std::string_view bytes) {
  if (!can_put() || bytes.size() > kLargestRemoteEntry) return false;
  try {
    const auto transfer = std::make_shared<Transfer>();
    std::string sealed = seal_entry(key, bytes);
    const Bytes size = sealed.size();
    const Answer answer = start(
        [name = remote_name_of(key), entry = std::move(sealed)](Transport& transport,
                                                                Transfer& state) {
          transport.upload(name, entry, state);
          return std::nullopt;
        },
        transfer);
    if (await(answer, *transfer,
              monotonic_now() + static_cast<double>(size) / kSlowestBytesPerSecond)) {
      answer.get();
      uploaded_ += size;
      return true;
    }
    transfer->abandoned = true;
    if (!can_get()) return false;
    note_problem("was too slow to take an upload");
    if (++late_uploads_ < kMostTimesLate) return false;
  } catch (const std::exception& error) {
    note_problem(std::string("takes no uploads: ") + error.what());
  }
  refuses_uploads_ = true;
  return false;
}

bool RemoteStore::can_get() {
  const std::scoped_lock lock(mutex_);
  // One slow answer is no reason to go without the cache for the rest of a long build.
  if (late_.valid() && late_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    try {
      std::exchange(late_, {}).get();
      has_answered_ = true;
    } catch (const std::exception&) {
      closed_ = true;
    }
  }
  return !closed_ && !late_.valid();
}

bool RemoteStore::can_put() { return !refuses_uploads_ && can_get(); }

void RemoteStore::await_late_answer() {
  while (!can_get() && !closed_) std::this_thread::sleep_for(kCheckInterval);
}

void RemoteStore::close() { closed_ = true; }

void RemoteStore::note_problem(const std::string& problem) {
  const std::scoped_lock lock(mutex_);
  if (problem_.empty()) problem_ = problem;
}

std::string RemoteStore::problem() {
  const std::scoped_lock lock(mutex_);
  return problem_;
}

bool RemoteStore::is_unresponsive() {
  const std::scoped_lock lock(mutex_);
  return times_late_ > 0 && !has_answered_;
}

}  // namespace cubake
