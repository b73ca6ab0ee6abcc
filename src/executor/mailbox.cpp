#include "executor/mailbox.h"

#include <sys/eventfd.h>

#include "support/error.h"

namespace cubake {

Mailbox::Mailbox() : signal_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!signal_) throw system_error("cannot start the engine");
}

void Mailbox::post(Action action) {
  const std::lock_guard lock(mutex_);
  actions_.push_back(std::move(action));
  ::eventfd_write(fd(), 1);
}

void Mailbox::clear() {
  const std::lock_guard lock(mutex_);
  actions_.clear();
}

void Mailbox::deliver() {
  std::vector<Action> due;
  {
    const std::lock_guard lock(mutex_);
    eventfd_t count = 0;
    ::eventfd_read(fd(), &count);
    due.swap(actions_);
  }
  for (const Action& action : due) action();
}

}  // namespace cubake
