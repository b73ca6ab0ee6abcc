#include "system/ancestors.h"

#include <fmt/format.h>

#include "support/files.h"
#include "system/kernel_files.h"
#include "system/process_status.h"

namespace cubake {

std::vector<Ancestor> ancestors_of(pid_t pid, pid_t last) {
  std::vector<Ancestor> ancestors;
  for (pid = parent_of(pid); pid > 0 && pid != last; pid = parent_of(pid)) {
    const std::string process = fmt::format("/proc/{}/", pid);
    const std::string line = kernel::text_of(process + "cmdline");
    const auto words = split_fields(line, std::string_view("\0", 1));
    ancestors.push_back({pid, std::string(base_name(real_path(process + "exe").value_or(""))),
                         Words(words.begin(), words.end())});
  }
  return ancestors;
}

}  // namespace cubake
