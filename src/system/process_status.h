#pragma once
// /proc/PID/stat

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "support/units.h"

namespace cubake {

struct ProcessStatus {
  pid_t pid = 0;
  std::string name;
  char state = '?';
  pid_t parent = 0;
  unsigned threads = 1;
  bool forked_without_exec = false;
  Seconds cpu = 0;  ///< With that of the children that it has waited for.
  Bytes resident = 0;
};

std::optional<ProcessStatus> parse_stat(std::string_view text);
/// Nothing for a process that is gone or a zombie.
std::optional<ProcessStatus> status_of(pid_t pid);
/// 0 if it is gone.
pid_t parent_of(pid_t pid);
/// As after Ctrl-Z.
bool is_suspended(pid_t pid);

}  // namespace cubake
