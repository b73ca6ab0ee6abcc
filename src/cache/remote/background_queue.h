#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "support/units.h"

namespace cubake {

/// A thread pool for optional work, which starts tasks in the order of their arrival. Thread-safe.
class BackgroundQueue {
 public:
  explicit BackgroundQueue(size_t most_threads) : most_threads_(most_threads) {}
  ~BackgroundQueue() { stop(); }

  /// The task must not throw. It is dropped if the queue stops first, or no thread can be started.
  void add(std::function<void()> task);
  /// Waits for all tasks. False if some are unfinished after `timeout`.
  bool wait(Seconds timeout);
  /// Drops the tasks that have not begun, and waits for the others.
  void stop();

 private:
  void run_tasks();

  const size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> queue_;
  std::vector<std::thread> threads_;
  size_t unfinished_ = 0;
  bool stopped_ = false;
};

}  // namespace cubake
