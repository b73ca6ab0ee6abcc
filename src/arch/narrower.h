#pragma once
// `--arch`: drops the GPU targets that the chosen GPUs do not need, and keeps the narrowed outputs
// from being taken as up to date by a later build.

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>

#include "arch/caller.h"
#include "gpu/target.h"
#include "plan/rewrite.h"
#include "support/error.h"

namespace cubake {

class Narrower : public Rewrite {
 public:
  using Note = std::function<void(const std::string&)>;

  /// `arch` lists GPUs, with `native` resolved. `launched` is the user's command.
  Narrower(std::string arch, const Command& launched, std::string launch_folder, Note note);

  Compile preview(Compile compile) override;
  Compile apply(Compile compile, std::uint64_t request, pid_t caller) override;
  void on_success(std::uint64_t request) override;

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

  void expire(std::uint64_t request, const Words& outputs, Backdating when);
  /// Nothing if there is no target to drop. Throws Error if there is one, but it has to stay.
  std::optional<Narrowed> narrow(const Compile& compile);
  void explain(const Error& obstacle) const;

  const std::string arch_;
  const std::vector<ListedTarget> gpus_;
  const std::string launch_folder_;
  const Note note_;
  Callers callers_;
  std::map<std::uint64_t, Pending> pending_;
  bool has_narrowed_ = false;
};

}  // namespace cubake
