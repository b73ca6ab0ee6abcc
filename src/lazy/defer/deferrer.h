#pragma once
// `--lazy`: marks the compiles whose kernels are to be deferred.

#include "expiry/expiry.h"
#include "plan/rewrite.h"

namespace cubake::lazy {

class Deferrer : public Rewrite {
 public:
  /// `launched` is the user's command.
  Deferrer(const Command& launched, std::string launch_folder, Note note);

  Compile preview(Compile compile) override;
  Compile apply(Compile compile, std::uint64_t request, pid_t caller) override;
  void on_success(std::uint64_t request) override;

 private:
  const Note note_;
  Expiry expiry_;
};

}  // namespace cubake::lazy
