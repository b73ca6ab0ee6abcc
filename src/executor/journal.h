#pragma once

#include <string>
#include <unordered_map>

#include "report/record.h"

namespace cubake {

/// One build's record as it grows, with that build's clock.
struct Journal {
  BuildRecord record;
  Seconds start = monotonic_now();
  size_t tasks_submitted = 0;
  size_t tasks_done = 0;

  Seconds now() const { return monotonic_now() - start; }
  bool has_open_tasks() const { return tasks_done < tasks_submitted; }
  /// Adds a line to the closing lines. Returns false if the line is there already.
  bool note(const std::string& text);
  void sample_memory(Bytes used, Bytes budget);
  void add_headers(const std::vector<HeaderCost>& costs);
  void add_kernels(const std::string& source, const std::vector<KernelResources>& kernels);

  std::unordered_map<std::string, size_t> header_index;
};

}  // namespace cubake
