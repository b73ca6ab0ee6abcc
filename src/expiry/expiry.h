#pragma once
// `--arch` and `--lazy` give a build other outputs than its commands ask for. This keeps a later
// build from taking those outputs for up to date.

#include <functional>

#include "expiry/callers.h"

namespace cubake {

using Note = std::function<void(const std::string&)>;

/// The command's environment, in which no wheel that pip or uv builds reaches their usual caches.
/// `change` tells this kind of output from others.
Environment without_wheel_caches(const Command& launched, std::string_view change);
/// False below a program that has scrubbed that environment.
bool has_no_wheel_caches(const Environment& env);

class Expiry {
 public:
  /// `launched` is the user's command.
  Expiry(const Command& launched, std::string launch_folder, Harm harm);

  /// A command is about to write changed `outputs`, which are absolute. Throws Error, with the
  /// reason, if a later build could take them for up to date.
  void add(const Compile& compile, const Words& outputs, std::uint64_t request, pid_t caller);
  /// Any link may get changed code by way of an archive. Does nothing for other commands.
  void add_if_link(const Compile& compile, std::uint64_t request);
  /// Throws Error if the depfile cannot be written.
  void on_success(std::uint64_t request);

 private:
  /// What is to be done once a command has succeeded.
  struct Pending {
    std::map<std::string, std::int64_t> outputs;  ///< To date back, with their old times of change.
    std::string depfile;
  };

  void expire(std::uint64_t request, const Words& outputs, Backdating when);

  const std::string launch_folder_;
  Callers callers_;
  std::map<std::uint64_t, Pending> pending_;
  bool has_changed_outputs_ = false;
};

}  // namespace cubake
