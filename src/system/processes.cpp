#include "system/processes.h"

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "support/files.h"
#include "support/text.h"
#include "system/kernel_files.h"
#include "system/process_status.h"

namespace cubake {
namespace {

std::string proc_folder(pid_t pid) { return "/proc/" + std::to_string(pid); }

// For kernels without `children` files. One scan of /proc serves all callers for a moment.
std::vector<pid_t> children_by_scan(pid_t parent) {
  static std::mutex mutex;
  static std::multimap<pid_t, pid_t> children;
  static Seconds valid_until = 0;
  const std::lock_guard lock(mutex);
  if (const Seconds start = monotonic_now(); start >= valid_until) {
    children.clear();
    for (const std::string& name : list_folder("/proc")) {
      const std::optional<pid_t> pid = parse_number<pid_t>(name);
      if (const auto stat = pid ? status_of(*pid) : std::nullopt)
        children.emplace(stat->parent, *pid);
    }
    valid_until = start + 20 * (monotonic_now() - start);  // A twentieth of one core at most.
  }
  std::vector<pid_t> found;
  const auto [first, last] = children.equal_range(parent);
  for (auto child = first; child != last; ++child) found.push_back(child->second);
  return found;
}

std::vector<pid_t> children_of(const ProcessStatus& process) {
  static const bool kListsChildren = exists("/proc/thread-self/children");
  if (!kListsChildren) return children_by_scan(process.pid);
  const std::string tasks = proc_folder(process.pid) + "/task/";
  std::vector<pid_t> found;
  for (const std::string& thread :
       process.threads > 1 ? list_folder(tasks) : Words{std::to_string(process.pid)}) {
    const std::string text = kernel::text_of(tasks + thread + "/children");
    for (const std::string_view word : split_fields(text)) {
      if (const auto pid = parse_number<pid_t>(word)) found.push_back(*pid);
    }
  }
  return found;
}

// `pid` first; empty if it is gone.
std::vector<ProcessStatus> process_tree(pid_t pid) {
  std::vector<ProcessStatus> tree;
  std::set<pid_t> seen{pid};
  if (const auto top = status_of(pid)) tree.push_back(*top);
  for (size_t next = 0; next < tree.size(); ++next) {
    for (const pid_t child : children_of(tree[next])) {
      if (!seen.insert(child).second) continue;
      if (const auto stat = status_of(child)) tree.push_back(*stat);
    }
  }
  return tree;
}

// How much of its resident memory is other processes' share. The kernel walks every page to
// answer, so an answer is kept for a while; growth meanwhile counts in full.
Bytes shared_with_others(pid_t pid) {
  constexpr Seconds kKeptFor = 0.5;
  static std::mutex mutex;
  static std::map<pid_t, std::pair<Seconds, Bytes>> answers;
  const std::lock_guard lock(mutex);
  const Seconds now = monotonic_now();
  std::erase_if(answers, [now](const auto& answer) { return answer.second.first < now; });
  const auto [answer, is_new] = answers.try_emplace(pid, now + kKeptFor, 0);
  if (is_new) {
    const std::string text = kernel::text_of(proc_folder(pid) + "/smaps_rollup");
    const Bytes all = kernel::number_after(text, "Rss:").value_or(0);
    const Bytes own = kernel::number_after(text, "Pss:").value_or(all);
    answer->second.second = kernel::minus_or_zero(all, own) * 1024;
  }
  return answer->second.second;
}

}  // namespace

std::vector<pid_t> descendants_of(pid_t pid) {
  std::vector<pid_t> pids;
  for (const ProcessStatus& process : process_tree(pid)) {
    if (process.pid != pid) pids.push_back(process.pid);
  }
  return pids;
}

Bytes tree_memory(pid_t pid) {
  constexpr Bytes kWorthAsking = 64 * kMiB;
  Bytes total = 0;
  for (const ProcessStatus& process : process_tree(pid)) {
    const bool shares = process.forked_without_exec && process.resident >= kWorthAsking;
    total += kernel::minus_or_zero(process.resident, shares ? shared_with_others(process.pid) : 0);
  }
  return total;
}

Seconds tree_cpu_time(pid_t pid) {
  Seconds total = 0;
  for (const ProcessStatus& process : process_tree(pid)) total += process.cpu;
  return total;
}

}  // namespace cubake
