#include "executor/step_groups.h"

#include <sys/mman.h>

#include "support/error.h"
#include "support/process_group.h"

namespace cubake {
namespace {

constexpr size_t kMaxStepGroups = 8192;
constexpr size_t kStepGroupsSize = kMaxStepGroups * sizeof(std::atomic<pid_t>);

}  // namespace

StepGroups::StepGroups() {
  void* memory =
      ::mmap(nullptr, kStepGroupsSize, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw system_error("cannot start the engine");
  groups_ = static_cast<std::atomic<pid_t>*>(memory);
}

StepGroups::~StepGroups() { ::munmap(groups_, kStepGroupsSize); }

void StepGroups::replace(pid_t old_group, pid_t new_group) {
  for (size_t i = 0; i < kMaxStepGroups; ++i) {
    pid_t expected = old_group;
    if (groups_[i].compare_exchange_strong(expected, new_group)) return;
  }
}

void StepGroups::end_all() {
  std::vector<pid_t> running;
  for (size_t i = 0; i < kMaxStepGroups; ++i) {
    if (const pid_t group = groups_[i].exchange(0); group > 0) running.push_back(group);
  }
  end_process_groups(running);
}

}  // namespace cubake
