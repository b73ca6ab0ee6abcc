#pragma once
// Gets the toolkit of a recipe into cubake's store.

#include <map>
#include <mutex>

#include "config/settings.h"
#include "run/runner.h"

namespace cubake::lazy {

class ToolkitFetcher {
 public:
  ToolkitFetcher(const Settings& settings, const Environment& env)
      : settings_(settings), env_(env) {}

  /// Returns its root. It tries each release once, however many kernels ask, and stops with the
  /// step. Thread-safe. Throws Error.
  std::string fetch(const std::string& release, StepContext& context);

 private:
  const Settings& settings_;
  const Environment& env_;
  std::mutex mutex_;
  std::map<std::string, std::string> failures_;
};

}  // namespace cubake::lazy
