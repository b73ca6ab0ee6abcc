#pragma once
// `--lazy`: marks the compiles whose kernels are to be deferred.

#include "expiry/expiry.h"
#include "plan/rewrite.h"

namespace cubake::lazy {

/// The line of the closing summary for files that are not lazy after all.
std::string note_on_compiling_now(std::string_view reason);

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
