#pragma once
// All that is needed, beside its toolkit, to compile the kernels of one source file later. It holds
// no variable of the environment and no option of the preprocessor.

#include <map>
#include <optional>

#include "gpu/images.h"
#include "lazy/recipe/records.h"
#include "lazy/recipe/toolkit.h"
#include "plan/step.h"

namespace cubake::lazy {

/// Stands for the work folder in a recipe's steps.
constexpr std::string_view kWorkFolder = "/cubake-work";

struct Kernel {
  std::string name;            ///< Mangled.
  std::uint32_t place = 0;     ///< A hash of the file and the line of its definition.
  std::uint32_t instance = 0;  ///< A hash of its template arguments.
};

/// How the plain build makes one of the file's pieces of GPU code.
struct ImageRecipe {
  Image image;
  Step compile;
  std::optional<Step> assemble;  ///< Nothing if the image is PTX.
  std::string bundle_argument;   ///< Tells fatbinary of the image.
};

struct Recipe {
  Digest digest;  ///< Of its encoding. It is filled in when the recipe is read.
  std::string source;
  ToolkitIdentity toolkit;
  std::vector<Kernel> kernels;
  std::vector<ImageRecipe> images;
  Words bundle_command;                ///< fatbinary's, without images and outputs.
  std::map<std::string, Words> files;  ///< The steps' inputs, each as the digests of its chunks.

  /// The images that a GPU would load, as indices. Empty if none runs on it.
  std::vector<size_t> images_for(ListedTarget gpu) const;
  /// The GPUs that would load an image.
  GpuSet gpus_of(size_t image) const;
};

/// As MessagePack, because a path may have bytes that JSON cannot hold.
std::string encode_recipe(const Recipe& recipe);
/// Throws Error if it is malformed, or if a step would leave its work folder.
Recipe decode_recipe(std::string_view text);
Recipe read_recipe(const Record& record);

}  // namespace cubake::lazy
