#pragma once
// The commands that build an extension. Where torch is installed, they carry the flags of torch's
// own `load`.

#include "load/extension.h"
#include "support/command.h"

namespace cubake::load {

/// What a build finds out by reading sources and by asking programs. A record keeps it, so that a
/// warm load can form the same commands at no cost.
struct Choices {
  Words packages;  ///< Those whose headers are wanted, installed or not.
  Words torch_abi_flags;
  Targets targets;
};

class Recipe {
 public:
  Recipe(const Extension& extension, const Choices& choices);

  bool uses_torch() const { return uses_torch_; }
  /// Only torch's own module knows these, and only older releases need them.
  bool needs_torch_abi_flags() const { return needs_torch_abi_flags_; }
  const Words& system_folders() const { return system_folders_; }

  /// These write into `folder`. The last argument of each is its output.
  std::vector<Command> compiles(const std::string& folder) const;
  Command link(const std::vector<Command>& compiles, const std::string& folder) const;

 private:
  void use_packages();
  void use_torch(const std::string& folder, std::string_view builder);
  void use_cuda();
  Words host_arguments(Language language) const;
  Words nvcc_arguments() const;
  Words common_flags() const;

  const Extension& extension_;
  const Choices& choices_;
  Words sources_;
  Words defines_;
  Words system_folders_;
  Words cflags_;
  Words libraries_;
  std::string standard_ = "-std=c++17";
  bool follows_torch_ = false;  ///< In its dialect, even if its headers are not wanted.
  bool uses_torch_ = false;
  bool needs_torch_abi_flags_ = false;
};

}  // namespace cubake::load
