#pragma once

#include <optional>
#include <vector>

#include "executor/journal.h"
#include "run/runner.h"
#include "schedule/history.h"

namespace cubake {

/// Writes each attempt at one task into the record of the build that submitted the task.
class TaskRecord {
 public:
  /// `command` is an index into that record's commands.
  TaskRecord(Journal& journal, std::uint32_t command) : journal_(&journal), command_(command) {}

  Journal& journal() const { return *journal_; }
  std::uint32_t command() const { return command_; }
  /// The index of the present attempt among the record's steps; nothing between attempts.
  std::optional<std::uint32_t> index() const { return index_; }
  /// The attempt has given up its slot.
  bool is_suspended() const { return suspended_at_.has_value(); }
  /// It is suspended here, and runs on the cluster.
  bool is_remote() const { return is_remote_; }
  Bytes peak() const { return peak_; }
  /// For how long the present attempt has held a slot.
  Seconds time_in_slot() const;

  void add_predecessor(std::uint32_t step) { after_.push_back(step); }
  void begin(const StepName& name);
  void observe_memory(Bytes memory) { peak_ = std::max(peak_, memory); }
  void suspend();
  void resume();
  void start_remote();
  void end_remote() { is_remote_ = false; }
  const StepRecord& end(StepEnd end, const StepResult& result);

 private:
  StepRecord& step() const;
  void count_wait();
  void end_turn();

  Journal* journal_;
  std::uint32_t command_;
  std::vector<std::uint32_t> after_;
  std::optional<std::uint32_t> index_;
  std::optional<Seconds> suspended_at_;
  Seconds turn_began_ = 0;
  Bytes peak_ = 0;
  bool is_remote_ = false;
};

}  // namespace cubake
