#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "config/settings.h"
#include "run/runner.h"
#include "support/fd.h"
#include "system/limits.h"

namespace cubake::background {

/// Stops the background's work at a signal, when memory runs short, when the cache is gone, or when
/// it has taken too long. Make it before any other thread.
class Guard : public StepContext {
 public:
  Guard(const Settings& settings, const Environment& env);
  ~Guard() override;

  void set_process_group(pid_t group) override;
  bool stopped() const override { return stopped_; }
  void wait_without_slot(const std::function<bool()>& ready) override;

 private:
  void watch();
  bool is_cache_removed() const;
  bool has_reason_to_stop() const;

  const Settings& settings_;
  const Machine machine_;
  const Seconds deadline_;
  const Fd cache_;
  sigset_t signals_{};
  std::mutex mutex_;
  pid_t group_ = 0;
  std::atomic<bool> stopped_ = false;
  std::thread thread_;
};

}  // namespace cubake::background
