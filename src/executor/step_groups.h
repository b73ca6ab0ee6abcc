#pragma once

#include <sys/types.h>

#include <atomic>

namespace cubake {

/// The process groups of running steps, in memory that is shared across the fork, so that the
/// launcher can end them if the engine dies.
class StepGroups {
 public:
  StepGroups();
  StepGroups(const StepGroups&) = delete;
  StepGroups& operator=(const StepGroups&) = delete;
  ~StepGroups();

  /// 0 for `old_group` adds, and 0 for `new_group` removes. Thread-safe.
  void replace(pid_t old_group, pid_t new_group);
  void end_all();

 private:
  std::atomic<pid_t>* groups_;
};

}  // namespace cubake
