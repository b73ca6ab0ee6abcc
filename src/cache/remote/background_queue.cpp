#include "cache/remote/background_queue.h"

#include <system_error>
#include <utility>

namespace cubake {

void BackgroundQueue::add(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  try {
    if (unfinished_ >= threads_.size() && threads_.size() < most_threads_) {
      threads_.emplace_back([this] { run_tasks(); });
    }
  } catch (const std::system_error&) {
    if (threads_.empty()) return;
  }
  queue_.push_back(std::move(task));
  ++unfinished_;
  changed_.notify_all();
}

bool BackgroundQueue::wait(Seconds timeout) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, std::chrono::duration<Seconds>(timeout),
                           [this] { return unfinished_ == 0; });
}

void BackgroundQueue::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  std::vector<std::thread> threads = std::exchange(threads_, {});
  lock.unlock();
  changed_.notify_all();
  for (std::thread& thread : threads) thread.join();
}

void BackgroundQueue::run_tasks() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopped_ || !queue_.empty(); });
    if (stopped_) return;
    const std::function<void()> task = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    task();
    lock.lock();
    --unfinished_;
    changed_.notify_all();
  }
}

}  // namespace cubake
