#include "shortcut/shared_start/shared_work.h"

#include <algorithm>

#include "support/assert.h"
#include "support/error.h"

namespace cubake {

std::optional<std::string> SharedWork::make(const std::function<void()>& work,
                                            StepContext& context) {
  CUBAKE_ASSERT(!is_ready());
  try {
    work();
    if (state_ == State::kMaking) state_ = State::kReady;
    return std::nullopt;
  } catch (const Error& error) {
    state_ = context.stopped() ? State::kExpired : State::kFailed;
    return error.what();
  } catch (...) {
    state_ = State::kFailed;
    throw;
  }
}

bool SharedWork::await(StepContext& context) const {
  const auto made = [this] { return state_ != State::kMaking; };
  if (!made()) context.wait_without_slot(made);
  return is_ready() && !context.stopped();
}

void SharedWorkPool::keep(std::shared_ptr<SharedWork> piece) {
  const std::lock_guard lock(mutex_);
  pieces_.push_back(std::move(piece));
}

void SharedWorkPool::drop(const SharedWork& piece) {
  const std::lock_guard lock(mutex_);
  std::erase_if(pieces_, [&](const auto& kept) { return kept.get() == &piece; });
}

bool SharedWorkPool::has_unfinished_piece() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(pieces_, &SharedWork::is_being_made);
}

std::vector<pid_t> SharedWorkPool::resident_groups() const {
  const std::lock_guard lock(mutex_);
  std::vector<pid_t> groups;
  for (const auto& piece : pieces_) {
    if (const pid_t group = piece->resident(); group != 0) groups.push_back(group);
  }
  return groups;
}

bool SharedWorkPool::release_memory() {
  std::shared_ptr<SharedWork> released;  // Ends after the lock is given back.
  const std::lock_guard lock(mutex_);
  const auto idle = std::find_if(pieces_.begin(), pieces_.end(), [](const auto& piece) {
    return piece.use_count() == 1 && piece->resident() != 0;
  });
  if (idle == pieces_.end()) return false;
  released = std::move(*idle);
  pieces_.erase(idle);
  return true;
}

}  // namespace cubake
