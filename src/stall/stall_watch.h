#pragma once
// What the engine sees of stall diagnosis.

#include <memory>
#include <optional>

#include "report/record.h"
#include "report/reporter.h"

namespace cubake {

struct StallReport {
  Words lines;       ///< To be said at once.
  std::string note;  ///< For the closing lines.
};

/// Watches the processes below `launcher`. A read of /proc can hang along with its process, so the
/// reading is done by a thread that nothing waits for. A launch that keeps busy never starts it.
class StallWatch {
 public:
  StallWatch(pid_t launcher, const Environment& env);
  ~StallWatch();
  StallWatch(const StallWatch&) = delete;
  StallWatch& operator=(const StallWatch&) = delete;

  /// Called a few times a second; returns at once.
  std::optional<StallReport> check(const BuildRecord& record, const Progress& progress);
  /// The build moves where no process here shows it.
  void note_headway(Seconds now) { last_event_ = now; }

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  bool has_thread_ = false;
  size_t events_ = 0;
  Seconds last_event_ = 0;
};

}  // namespace cubake
