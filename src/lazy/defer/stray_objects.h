#pragma once
// A package may copy a lazy object to a place of its own, and link it again in a build without
// `--lazy`. That link succeeds, and nothing would say that its result is lazy too.

#include <map>

#include "expiry/expiry.h"
#include "plan/rewrite.h"

namespace cubake::lazy {

/// For a build without `--lazy`. It changes no command, and warns of each link with a lazy result.
class StrayObjects : public Rewrite {
 public:
  explicit StrayObjects(Note note) : note_(std::move(note)) {}

  Compile preview(Compile compile) override { return compile; }
  Compile apply(Compile compile, std::uint64_t request, pid_t caller) override;
  void on_success(std::uint64_t request) override;

 private:
  const Note note_;
  std::map<std::uint64_t, std::string> outputs_;
};

}  // namespace cubake::lazy
