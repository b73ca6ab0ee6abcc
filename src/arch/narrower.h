#pragma once
// `--arch` inside the engine: every command is read through here.

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>

#include "arch/caller.h"
#include "compiler/nvcc/targets.h"
#include "arch/savings.h"
#include "plan/compile.h"
#include "support/error.h"

namespace cubake {

class Narrower {
 public:
  using Note = std::function<void(const std::string&)>;

  /// `arch` is resolved, or empty. `launched` is the user's command.
  Narrower(std::string arch, const Command& launched, std::string launch_folder, Note note);

  /// `read_compile` of the narrowed command, as the scout foresees it.
  Compile read_guess(const Command& command);
  /// The same for the command of a client, whose outputs are then kept from later builds.
  Compile read_request(Compile compile, std::uint64_t client, pid_t pid);
  /// To be called before the client hears that its command has succeeded.
  void on_success(std::uint64_t client);

  /// Filled only without `--arch`.
  const TargetCensus& census() const { return census_; }

 private:
  struct Narrowed {
    Compile compile;
    Words outputs;
  };

  /// What is to be done once a command has succeeded.
  struct Pending {
    std::map<std::string, std::int64_t> outputs;  ///< To date back, with their old times of change.
    std::string depfile;
  };

  void expire(std::uint64_t client, const Words& outputs, Backdating when);
  /// Nothing if the command is to stay as it is; throws Error if it has to, against the wish.
  std::optional<Narrowed> narrow(const Compile& compile);
  void explain(const Error& obstacle) const;

  const std::string arch_;
  const std::vector<ListedTarget> gpus_;
  const std::string launch_folder_;
  const Note note_;
  Callers callers_;
  std::map<std::string, std::vector<Gpu>> toolkits_;
  std::map<std::uint64_t, Pending> pending_;
  TargetCensus census_;
  bool has_narrowed_ = false;
};

}  // namespace cubake
