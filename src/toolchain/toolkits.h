#pragma once
// The CUDA toolkits of this machine.

#include "toolchain/python.h"

namespace cubake {

struct Toolkit {
  std::string root;    ///< What CUDA_HOME would be.
  std::string origin;  ///< "system", "conda", "wheels" or "store".
  Version version;

  std::string nvcc() const { return root + "/bin/nvcc"; }
  /// conda-forge has none at the top, but one under `targets`.
  std::string include_folder() const;
  std::string library_folder() const;
  /// From its own headers; none if it is newer than cubake and they do not say.
  std::optional<int> newest_gcc() const;
};

struct ToolkitChoice {
  std::string root;   ///< Empty if there is no candidate.
  std::string cause;  ///< "CUDA_HOME", "CUDA_PATH", "PATH" or "default".
};

/// The folder that torch takes for the toolkit, whether or not it is one.
ToolkitChoice chosen_toolkit(const Environment& env);
/// The folder of the toolkits that cubake has fetched. Empty if there is no home folder.
std::string toolkit_store(const Environment& env);
/// Nothing unless its nvcc answers.
std::optional<Toolkit> examine_toolkit(const std::string& root, const Environment& env);
/// Every toolkit whose nvcc answers, each once, the chosen one first.
std::vector<Toolkit> find_toolkits(const Environment& env, const std::optional<Python>& python);

}  // namespace cubake
