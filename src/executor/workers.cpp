#include "executor/workers.h"

#include <system_error>
#include <utility>

namespace cubake {

void Workers::finish() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

void Workers::run(bool urgent, Action work, Action then) {
  // What they hold must be destroyed on the executor's thread, before its build can end.
  Action both = [this, work = std::move(work), then = std::move(then)]() mutable {
    std::exchange(work, nullptr)();
    mailbox_.post(std::exchange(then, nullptr));
  };
  std::unique_lock lock(mutex_);
  if (idle_ <= urgent_.size() + normal_.size() && threads_.size() < limit_) {
    try {
      threads_.emplace_back([this] { serve(); });
    } catch (const std::system_error&) {
      if (threads_.empty()) return both();  // At the process limit, this thread does the work.
    }
  }
  (urgent ? urgent_ : normal_).push_back(std::move(both));
  wake_.notify_one();
}

bool Workers::is_busy() {
  const std::lock_guard lock(mutex_);
  return !urgent_.empty() || !normal_.empty() || idle_ < threads_.size();
}

void Workers::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    wake_.wait(lock, [this] { return closing_ || !urgent_.empty() || !normal_.empty(); });
    --idle_;
    std::deque<Action>& queue = urgent_.empty() ? normal_ : urgent_;
    if (queue.empty()) return;
    const Action action = std::move(queue.front());
    queue.pop_front();
    lock.unlock();
    action();
    lock.lock();
  }
}

}  // namespace cubake
