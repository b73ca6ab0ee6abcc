#pragma once
// NVIDIA's driver and its GPUs.

#include "gpu/target.h"
#include "toolchain/ask.h"

namespace cubake::doctor {

struct GpuModel {
  std::string name;
  std::string capability;  ///< "9.0"; empty if the driver is too old to say.
  size_t count = 1;
};

struct Driver {
  std::string version;    ///< Empty if there is none.
  std::string complaint;  ///< What nvidia-smi said in place of an answer.
  bool is_slow = false;   ///< It did not answer in time, so nothing is known of the GPUs.
  std::vector<GpuModel> models;
  std::vector<ListedTarget> visible;

  /// The newest major version of CUDA whose programs it runs, as far as cubake knows.
  std::optional<int> newest_cuda() const;
};

/// Takes at most a second and a half.
Driver ask_driver(const Environment& env);
/// From nvidia-smi's lines of name, driver version and compute capability.
Driver parse_gpu_table(std::string_view text);

}  // namespace cubake::doctor
