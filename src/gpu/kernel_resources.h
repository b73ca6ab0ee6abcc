#pragma once
// What a kernel needs of the GPU, as its cubin states it. `ptxas -v` says the same, but it also
// writes that option into the cubin.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cubake {

struct KernelResources {
  std::string name;    ///< As C++ spells it.
  std::string target;  ///< Such as "sm_90".
  std::uint32_t registers = 0;
  std::uint32_t spills = 0;  ///< The instructions that spill a register or load it again.
  std::uint32_t stack = 0;   ///< In bytes for each thread. Spilled registers are part of it.
  std::uint32_t shared = 0;  ///< The bytes of static shared memory.

  bool operator==(const KernelResources&) const = default;
};

/// Throws Error if the cubin is malformed.
std::vector<KernelResources> read_kernel_resources(std::string_view cubin,
                                                   const std::string& target);

/// For the cache. Decoding throws Error on other bytes.
std::string encode_kernels(const std::vector<KernelResources>& kernels);
std::vector<KernelResources> decode_kernels(std::string_view bytes);

}  // namespace cubake
