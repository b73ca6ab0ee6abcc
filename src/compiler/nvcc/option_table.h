#pragma once

#include <cstdint>
#include <string_view>

namespace cubake {

enum class NvccRole : std::uint8_t {
  kPlain,  ///< Only changes the steps that a dry run lists.
  kCompile,
  kDeviceOutput,  ///< It stops at device code, in a file whose extension is the option.
  kDeviceLink,
  kOutput,
  kLanguage,
  kDepfile,
  kDepfileWithoutSystem,
  kDepfilePath,
  kDepfileTarget,
  kDepfilePhony,
  kThreads,
  kOptionsFile,
  kHostOptions,
  kToolOptions,  ///< For one of NVIDIA's own tools.
  kForwardUnknown,
  kTargets,
  kUnplannable,  ///< Another phase, or files and messages that the driver itself makes.
  kRunsProgram,
};

struct NvccOption {
  std::string_view long_name;
  std::string_view short_name;
  bool takes_value = false;
  NvccRole role = NvccRole::kPlain;
};

/// One word of a command line, as nvcc reads it.
struct NvccWord {
  const NvccOption* option = nullptr;  ///< Null if it is not a known option.
  std::string_view value;
  bool value_follows = false;  ///< The value is the next word.
};

NvccWord read_nvcc_word(std::string_view word);

}  // namespace cubake
