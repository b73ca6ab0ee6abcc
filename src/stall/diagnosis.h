#pragma once
// Puts a stalled process tree into words: which process waits on what, and what to do about it.

#include "stall/process_tree.h"
#include "support/redact.h"

namespace cubake::stall {

struct Finding {
  std::string what;
  std::string advice;  ///< May be empty.

  bool operator==(const Finding&) const = default;
};

/// Empty if the quiet is as it should be: a prompt, an idle server, a program that sleeps, a
/// download that the counters miss. While `compiling`, only a stopped process is a finding.
std::vector<Finding> diagnose(const ProcessTree& tree, bool compiling, const Redactor& redactor);

}  // namespace cubake::stall
