#include "stall/proc_files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <climits>

#include "support/files.h"
#include "system/kernel_files.h"

namespace cubake::stall {
namespace {

Words null_separated(std::string_view text) {
  const auto fields = split_fields(text, std::string_view("\0", 1));
  return {fields.begin(), fields.end()};
}

}  // namespace

std::string proc_path(pid_t pid, std::string_view name) {
  return fmt::format("/proc/{}/{}", pid, name);
}

std::string proc_text(pid_t pid, std::string_view name) {
  return kernel::text_of(proc_path(pid, name));
}

std::string proc_link(pid_t pid, std::string_view name) {
  char target[PATH_MAX];
  const ssize_t size = ::readlink(proc_path(pid, name).c_str(), target, sizeof target);
  return size > 0 ? std::string(target, size) : "";
}

Words argv_of(pid_t pid) { return null_separated(proc_text(pid, "cmdline")); }

Environment environment_of(pid_t pid) {
  return Environment(null_separated(proc_text(pid, "environ")));
}

std::map<int, std::string> descriptors_of(pid_t pid) {
  std::map<int, std::string> descriptors;
  for (const std::string& name : list_folder(proc_path(pid, "fd"))) {
    if (const auto fd = parse_number<int>(name)) descriptors[*fd] = proc_link(pid, "fd/" + name);
  }
  return descriptors;
}

Activity read_activity(const std::vector<pid_t>& pids, Seconds now) {
  Activity activity{.time = now, .received = parse_traffic(kernel::text_of("/proc/net/dev"))};
  for (const pid_t pid : pids) {
    const auto status = status_of(pid);
    // A shell that polls starts one `sleep` after another, and is credited with their reads.
    if (!status || status->name == "sleep") continue;
    const bool is_shell = is_one_of(status->name, {"sh", "bash", "dash", "zsh"});
    const std::string io = is_shell ? "" : proc_text(pid, "io");
    activity.processes[pid] = {
        .cpu = status->cpu,
        .read = kernel::number_after(io, "rchar:").value_or(0),
        .written = kernel::number_after(io, "wchar:").value_or(0),
        .resident = status->resident,
        .wakeups =
            kernel::number_after(proc_text(pid, "status"), "voluntary_ctxt_switches:").value_or(0),
        .runnable = status->state == 'R'};
  }
  return activity;
}

}  // namespace cubake::stall
