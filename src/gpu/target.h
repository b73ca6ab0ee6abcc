#pragma once
// GPU targets, in the ways that people and nvcc spell them.

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cubake {

/// A compute capability as one number: 86 for 8.6, 120 for 12.0.
using Gpu = int;

struct Target {
  Gpu number = 0;
  char suffix = 0;  ///< 'a' for this GPU alone, 'f' for its family, or 0.

  auto operator<=>(const Target&) const = default;
};

/// One item of `--arch` or TORCH_CUDA_ARCH_LIST.
struct ListedTarget {
  Target target;
  bool ptx = false;  ///< It was typed with `+PTX`.

  auto operator<=>(const ListedTarget&) const = default;
};

/// "86", "100f": what follows `sm_`.
std::optional<Target> parse_nvcc_target(std::string_view text);
std::string nvcc_spelling(Target target);

/// Takes `8.6`, `86`, `sm_86`, `compute_86`, `9.0a`, `10.0f`, `8.6+PTX` and names such as `Ampere`,
/// in any case, between spaces, commas or semicolons. Sorted, each once. Throws Error, naming the
/// item, for anything else.
std::vector<ListedTarget> parse_target_list(std::string_view text);
/// "8.0;9.0a+PTX".
std::string format_target_list(const std::vector<ListedTarget>& list);

}  // namespace cubake
