#include "run/shortage.h"

#include <cerrno>
#include <csignal>

#include "toolchain/translations.h"

namespace cubake {

bool says_out_of_memory(std::string_view message) {
  return contains_any(
      message,
      {"Killed signal terminated", "Killed (program", "command: Killed", "error: Killed",
       "died due to signal 9", "terminated with signal 9", "signal 9 [Killed]",
       "virtual memory exhausted", ": memory exhausted", "out of memory allocating",
       "plus: out of memory", "cc1: out of memory", "rror: out of memory", "ERROR: out of memory",
       "Memory allocation failure", ": Cannot allocate memory", "instance of 'std::bad_alloc'"});
}

Shortage shortage_behind(const Outcome& outcome, int error) {
  if (outcome.status.ok()) return Shortage::kNone;
  // If the compiler proper is killed, the driver says so in its last lines and exits with 1.
  const std::string_view err = outcome.err;
  const std::string last = in_english(err.substr(err.size() - std::min<size_t>(err.size(), 2000)));
  if (error == EAGAIN || error == EMFILE ||
      contains_any(last, {": Resource temporarily unavailable", ": Cannot fork"})) {
    return Shortage::kProcesses;
  }
  const bool was_killed = outcome.status.shell_code() == 128 + SIGKILL;
  return was_killed || error == ENOMEM || says_out_of_memory(last) ? Shortage::kMemory
                                                                   : Shortage::kNone;
}

}  // namespace cubake
