#include "executor/task_record.h"

#include <utility>

#include "support/assert.h"

namespace cubake {

StepRecord& TaskRecord::step() const {
  CUBAKE_ASSERT(index_.has_value());
  return journal_->record.steps[index_.value_or(0)];
}

Seconds TaskRecord::time_in_slot() const {
  return journal_->now() - step().started - step().waited;
}

void TaskRecord::begin(const StepName& name) {
  CUBAKE_ASSERT(!index_.has_value());
  std::vector<StepRecord>& steps = journal_->record.steps;
  index_ = steps.size();
  steps.push_back({.command = command_,
                   .after = after_,
                   .tool = name.tool,
                   .target = name.target,
                   .started = journal_->now()});
}

void TaskRecord::count_wait() {
  if (suspended_at_) step().waited += journal_->now() - *suspended_at_;
  suspended_at_.reset();
}

void TaskRecord::suspend() { suspended_at_ = journal_->now(); }

void TaskRecord::resume() {
  count_wait();
  step().resumed = journal_->now();
}

void TaskRecord::start_remote() {
  count_wait();
  suspend();
  is_remote_ = true;
}

const StepRecord& TaskRecord::end(StepEnd end, const StepResult& result) {
  // Time on the cluster is work, although the task held no slot here.
  if (std::exchange(is_remote_, false)) suspended_at_.reset();
  count_wait();
  StepRecord& ended = step();
  index_.reset();
  ended.ended = journal_->now();
  ended.end = end;
  ended.usage = result.outcome.usage;
  ended.usage.peak_memory = std::max(ended.usage.peak_memory, std::exchange(peak_, 0));
  ended.shortcuts = result.shortcuts;
  ended.note = result.note;
  ended.node = result.node;
  ended.travel = result.travel;
  if (end == StepEnd::kRan && ended.node.empty()) {
    Bytes& peak = journal_->record.peak_memory;
    peak = std::max(peak, ended.usage.peak_memory);
  }
  return ended;
}

}  // namespace cubake
