#pragma once
// `--arch`: drops the GPU targets that the chosen GPUs do not need, and keeps the narrowed outputs
// from being taken as up to date by a later build.

#include <sys/types.h>

#include <cstdint>

#include "expiry/expiry.h"
#include "gpu/target.h"
#include "plan/rewrite.h"
#include "support/error.h"

namespace cubake {

class Narrower : public Rewrite {
 public:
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

  /// Nothing if there is no target to drop. Throws Error if there is one, but it has to stay.
  std::optional<Narrowed> narrow(const Compile& compile);
  void explain(const Error& obstacle) const;

  const std::string arch_;
  const std::vector<ListedTarget> gpus_;
  const Note note_;
  Expiry expiry_;
};

}  // namespace cubake
