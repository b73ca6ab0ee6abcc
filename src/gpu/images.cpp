#include "gpu/images.h"

#include <algorithm>
#include <iterator>
#include <set>

namespace cubake {
namespace {

constexpr int kMinorVersions = 10;

bool is_tegra(Gpu gpu) {
  constexpr Gpu kTegras[] = {32, 53, 62, 72, 87, 88, 101};
  return std::find(std::begin(kTegras), std::end(kTegras), gpu) != std::end(kTegras);
}

// CUDA 13 renamed Thor from 10.1 to 11.0.
bool is_same_chip(Gpu a, Gpu b) {
  return a == b || (std::min(a, b) == 101 && std::max(a, b) == 110);
}

Gpu first_of_major(Gpu gpu) { return gpu - gpu % kMinorVersions; }

bool is_no_older_in_same_major(Gpu gpu, Gpu code) {
  return gpu >= code && first_of_major(gpu) == first_of_major(code);
}

// Adds the newest of those that fit; sm_90 and sm_90a tie. Returns whether there was one.
template <typename Predicate>
bool keep_newest(const Images& images, std::set<Image>& kept, Predicate fits) {
  Gpu newest = 0;
  for (const Image& image : images) {
    if (fits(image)) newest = std::max(newest, image.code.number);
  }
  for (const Image& image : images) {
    if (fits(image) && image.code.number == newest) kept.insert(image);
  }
  return newest != 0;
}

bool keep_for_gpu(const Images& images, Gpu gpu, std::set<Image>& kept) {
  const auto keep = [&](ImageKind kind) {
    return keep_newest(images, kept, [&](const Image& image) {
      return image.kind == kind && runs_on(image, gpu);
    });
  };
  const bool has_lto = keep(ImageKind::kLto);
  if (keep(ImageKind::kCubin)) return true;
  // Nothing is promised about a desktop cubin on a Tegra, but its driver may load one.
  if (is_tegra(gpu)) {
    keep_newest(images, kept, [&](const Image& image) {
      return image.kind == ImageKind::kCubin && is_no_older_in_same_major(gpu, image.code.number);
    });
  }
  return keep(ImageKind::kPtx) || has_lto;
}

}  // namespace

bool runs_on(const Image& image, Gpu gpu) {
  const Gpu code = image.code.number;
  // arch=compute_100f,code=sm_100 makes sm_100f.
  const char suffix = image.code.suffix != 0 ? image.code.suffix : image.arch.suffix;
  if (is_same_chip(code, gpu)) return true;
  if (suffix == 'a') return false;
  if (suffix == 0 && image.kind != ImageKind::kCubin) return gpu > code;
  return is_no_older_in_same_major(gpu, code) && !is_tegra(gpu) && !is_tegra(code);
}

Selection select_images(const Images& images, const std::vector<ListedTarget>& gpus,
                        bool relocatable) {
  Selection selection;
  std::set<Image> kept;
  bool wants_ptx = false;
  for (const auto& [target, ptx] : gpus) {
    wants_ptx |= ptx;
    if (!keep_for_gpu(images, target.number, kept)) selection.unserved.push_back({target});
    // The device link has a list of its own, and may pick any older cubin that the GPU runs.
    const Gpu first = relocatable ? first_of_major(target.number) : target.number;
    const Gpu last =
        target.suffix == 'f' ? first_of_major(target.number) + kMinorVersions - 1 : target.number;
    for (Gpu relative = first; relative <= last; ++relative) {
      if (!is_tegra(relative)) keep_for_gpu(images, relative, kept);
    }
  }
  // PTX costs nothing where a cubin is made from it.
  const auto is_compiled_anyway = [&](const Image& ptx) {
    return std::any_of(kept.begin(), kept.end(),
                       [&](const Image& image) { return image.arch == ptx.arch; });
  };
  for (const Image& image : images) {
    const bool keeps_ptx =
        image.kind == ImageKind::kPtx && (wants_ptx || is_compiled_anyway(image));
    if (kept.contains(image) || keeps_ptx || selection.unserved.size() == gpus.size()) {
      selection.kept.push_back(image);
    }
  }
  return selection;
}

}  // namespace cubake
