#pragma once

#include <string>

#include "support/environment.h"
#include "support/text.h"
#include "support/units.h"

namespace cubake {

/// A program with everything that exec needs to start it.
struct Command {
  std::string program;  ///< Absolute; symbolic links are not resolved.
  Words argv;           ///< argv[0] is the name that the caller used.
  std::string cwd;      ///< Absolute.
  Environment env;
};

struct ExitStatus {
  int code = 0;
  int signal = 0;  ///< The signal that ended the process, or 0.

  static ExitStatus from_wait(int wait_status);
  bool ok() const { return code == 0 && signal == 0; }
  /// The status as a shell reports it.
  int shell_code() const { return signal != 0 ? 128 + signal : code; }
};

struct Usage {
  Seconds cpu = 0;        ///< User and system time, children included.
  Bytes peak_memory = 0;  ///< Of its largest process.
};

/// Adds to `usage` a process that did not run at the same time.
inline void add_usage(Usage& usage, const Usage& other) {
  usage.cpu += other.cpu;
  usage.peak_memory = std::max(usage.peak_memory, other.peak_memory);
}

/// How a command ended and what it printed.
struct Outcome {
  ExitStatus status;
  std::string out;
  std::string err;
  Usage usage;
};

}  // namespace cubake
