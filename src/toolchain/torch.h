#pragma once
// What an installed torch asks of a build. It is read from torch's source text, because importing
// torch takes seconds.

#include <utility>
#include <vector>

#include "toolchain/ask.h"

namespace cubake {

struct Torch {
  std::string version;
  std::optional<Version> cuda;  ///< None for a CPU or ROCm build.
  bool is_rocm = false;
  std::string standard;  ///< "c++20"; empty if unknown.
  /// conda-forge's build also looks for headers under the toolkit's `targets` folder.
  bool knows_targets_folder = false;
  /// What TORCH_CUDA_ARCH_LIST may hold, without `+PTX`; empty if the table was not found.
  Words targets;
  std::vector<std::pair<std::string, std::string>> generations;  ///< "Ampere" is "8.0;8.6+PTX".
};

/// From the text of torch/version.py and torch/utils/cpp_extension.py.
Torch parse_torch(std::string_view version_py, std::string_view cpp_extension_py);

/// The items that torch makes of a TORCH_CUDA_ARCH_LIST, empty ones too.
Words items_as_torch_reads(std::string_view list, const Torch& torch);
bool torch_takes(std::string_view item, const Torch& torch);

}  // namespace cubake
