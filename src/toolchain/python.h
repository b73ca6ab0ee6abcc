#pragma once
// The Python that a build would use, and what is installed for it.

#include "toolchain/torch.h"

namespace cubake {

struct Python {
  std::string program;
  Version version;
  std::string include_folder;
  std::string site_packages;       ///< Where pip would install.
  std::string user_site_packages;  ///< Empty if this Python ignores it.
  Words nvidia_folders;            ///< Of the `nvidia` package, which NVIDIA's wheels share.
  bool has_pip = false;
  bool has_setuptools = false;
  bool is_managed = false;  ///< By the system, so pip refuses to install for it.
  std::optional<Torch> torch;
  std::string torch_folder;
};

/// Nothing if it does not answer.
std::optional<Python> examine_python(const std::string& program, const Environment& env);
/// Nothing if that is not the folder of a torch.
std::optional<Torch> read_torch(const std::string& folder);
/// Where uv is installed and no environment is active, puts first on PATH the one that uv would
/// use.
Environment with_projects_python(const Environment& env);
/// The first on PATH; but the one that cubake is installed for, if only that one has torch.
std::optional<Python> find_python(const Environment& env);

}  // namespace cubake
