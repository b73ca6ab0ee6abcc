#include "system/process_status.h"

#include <unistd.h>

#include "support/text.h"
#include "system/kernel_files.h"

namespace cubake {

std::optional<ProcessStatus> parse_stat(std::string_view text) {
  static const auto kTicksPerSecond = static_cast<Seconds>(::sysconf(_SC_CLK_TCK));
  static const auto kPageSize = static_cast<Bytes>(::sysconf(_SC_PAGESIZE));
  constexpr std::uint64_t kForkedWithoutExec = 0x40;
  // The name, in brackets, may hold anything.
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  if (close == std::string_view::npos || open > close) return std::nullopt;
  const auto fields = split_fields(text.substr(close + 1));
  if (fields.size() < 22) return std::nullopt;
  // Numbered as in proc(5).
  const auto field = [&](size_t n) {
    return parse_number<std::uint64_t>(fields[n - 3]).value_or(0);
  };
  return ProcessStatus{
      .pid = parse_number<pid_t>(trim(text.substr(0, open))).value_or(0),
      .name = std::string(text.substr(open + 1, close - open - 1)),
      .state = fields[0][0],
      .parent = static_cast<pid_t>(field(4)),
      .threads = static_cast<unsigned>(field(20)),
      .forked_without_exec = (field(9) & kForkedWithoutExec) != 0,
      .cpu = static_cast<Seconds>(field(14) + field(15) + field(16) + field(17)) / kTicksPerSecond,
      .resident = field(24) * kPageSize};
}

std::optional<ProcessStatus> status_of(pid_t pid) {
  auto status = parse_stat(kernel::text_of("/proc/" + std::to_string(pid) + "/stat"));
  if (status && (status->state == 'Z' || status->state == 'X')) return std::nullopt;
  return status;
}

pid_t parent_of(pid_t pid) { return status_of(pid).value_or(ProcessStatus{}).parent; }

bool is_suspended(pid_t pid) { return status_of(pid).value_or(ProcessStatus{}).state == 'T'; }

}  // namespace cubake
