#pragma once
// The pieces of GPU code in an object, and which of them given GPUs use.

#include <cstdint>
#include <vector>

#include "gpu/target.h"

namespace cubake {

enum class ImageKind : std::uint8_t { kCubin, kPtx, kLto };

/// `-gencode arch=compute_ARCH,code=KIND_CODE`.
struct Image {
  Target arch;
  ImageKind kind = ImageKind::kCubin;
  Target code;

  auto operator<=>(const Image&) const = default;
};

using Images = std::vector<Image>;

/// By what NVIDIA promises.
bool runs_on(const Image& image, Gpu gpu);

struct Selection {
  Images kept;                         ///< All of them if they serve none of the GPUs.
  std::vector<ListedTarget> unserved;  ///< No image runs on these.
};

/// Keeps what the driver would load on each GPU. `relocatable`: a device link is still to come.
Selection select_images(const Images& images, const std::vector<ListedTarget>& gpus,
                        bool relocatable);

}  // namespace cubake
