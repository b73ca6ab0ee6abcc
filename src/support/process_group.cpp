#include "support/process_group.h"

#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "support/files.h"
#include "support/text.h"

namespace cubake {
namespace {

// This reads /proc, because `kill(-group, 0)` also succeeds for a group of zombies.
bool has_living_member(const std::vector<pid_t>& groups) {
  return std::ranges::any_of(list_folder("/proc"), [&](const std::string& name) {
    const std::optional<pid_t> pid = parse_number<pid_t>(name);
    if (!pid || std::ranges::count(groups, ::getpgid(*pid)) == 0) return false;
    const auto status = try_read_file("/proc/" + name + "/status");
    return status && !contains(*status, "State:\tZ");
  });
}

}  // namespace

void end_process_groups(const std::vector<pid_t>& groups) {
  for (const pid_t group : groups) ::kill(-group, SIGTERM);
  await_process_groups(groups);
}

void await_process_groups(const std::vector<pid_t>& groups) {
  const Seconds deadline = monotonic_now() + kTimeToCleanUp;
  while (has_living_member(groups) && monotonic_now() < deadline) ::poll(nullptr, 0, 5);
  for (const pid_t group : groups) ::kill(-group, SIGKILL);
}

}  // namespace cubake
