#pragma once

#include <optional>
#include <string>

#include "config/settings.h"

namespace cubake {

struct ReportOptions {
  std::string html;   ///< The file to write, or empty.
  std::string trace;  ///< The file to write, or empty.
  bool json = false;
  /// If any of these three is set, the report estimates the build on such machines.
  std::optional<unsigned> cores;
  std::optional<Bytes> memory;
  std::optional<unsigned> nodes;
};

/// `cubake report`. Returns the exit status.
int report_command(const Settings& settings, const ReportOptions& options);

}  // namespace cubake
