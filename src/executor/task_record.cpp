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
  turn_began_ = journal_->now();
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

// A timeline has room for one turn of each step. Some steps work after their wait, and some before.
void TaskRecord::end_turn() {
  StepRecord& own = step();
  const Seconds now = journal_->now();
  if (own.paused > 0 && now - turn_began_ <= own.paused - own.resumed) return;
  own.resumed = turn_began_;
  own.paused = now;
}

void TaskRecord::suspend() {
  end_turn();
  suspended_at_ = journal_->now();
}

void TaskRecord::resume() {
  count_wait();
  turn_began_ = journal_->now();
}

void TaskRecord::start_remote() {
  count_wait();
  suspended_at_ = journal_->now();
  is_remote_ = true;
}

const StepRecord& TaskRecord::end(StepEnd end, const StepResult& result) {
  // Time on the cluster is work, although the task held no slot here.
  if (std::exchange(is_remote_, false)) suspended_at_.reset();
  if (!suspended_at_) end_turn();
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
