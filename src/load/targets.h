#pragma once
// Which GPU targets a library is built for, and which machines it then serves.

#include <optional>

#include "gpu/target.h"
#include "load/store.h"

namespace cubake::load {

using Targets = std::vector<ListedTarget>;

/// This machine's GPUs. Waking the driver takes up to seconds, so it is asked only when needed, and
/// once for each model of GPU.
class Gpus {
 public:
  /// `known` is torch's list, if it has one.
  Gpus(std::string known, const Store& store, const Environment& env)
      : known_(std::move(known)), store_(store), env_(env) {}

  const Targets& present();

 private:
  std::string ask_driver() const;

  std::string known_;
  const Store& store_;
  const Environment& env_;
  std::optional<Targets> present_;
};

/// TORCH_CUDA_ARCH_LIST as torch reads it, or else `arch`. Empty for this machine's own.
Targets listed_targets(const Environment& env, const std::string& arch);
/// What torch chooses for `gpus`: it steps down from one that the compiler does not know.
Targets targets_for(const Targets& gpus, const Words& nvcc, const Environment& env);
bool serves_all(const Targets& targets, const Targets& gpus);
Words gencode_flags(const Targets& targets);
bool names_targets(const Words& nvcc_flags);
/// With `-arch=native` spelled out, so that the flags say what they build.
Words without_native(const Words& nvcc_flags, Gpus& gpus);

}  // namespace cubake::load
