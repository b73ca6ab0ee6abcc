#pragma once
// Reads and rewrites the options by which an nvcc command names its GPU targets.

#include <functional>

#include "compiler/target_options.h"

namespace cubake {

class NvccTargets : public TargetOptions {
 public:
  /// Gives the GPUs that the toolkit knows, for `-arch=all`.
  using ToolkitGpus = std::function<std::vector<Gpu>()>;

  /// Throws Error, with the reason, if its targets cannot be told for sure.
  NvccTargets(Command command, const ToolkitGpus& toolkit_gpus);

  const Images& images() const override { return images_; }
  bool is_relocatable() const override { return relocatable_; }
  Words outputs() const override;
  Command with_only(const Images& kept) const override;

 private:
  void read_variable(std::string_view name);
  void read_words(const Words& words);
  void read_options_files(std::string_view names);
  void read_gencode(std::string_view value);
  void read_arch_and_code(const ToolkitGpus& toolkit_gpus);
  void add(const Image& image);

  Command command_;  ///< Without the options that name targets.
  size_t targets_at_ = 0;
  Images images_;
  std::string arch_;
  Words codes_;
  Words inputs_;
  std::string output_;
  std::string output_folder_;
  int files_ = 0;
  bool relocatable_ = false;
  bool links_device_code_ = false;
  bool dlto_ = false;
  bool has_gencode_ = false;
};

/// What `nvcc --list-gpu-code` prints; empty if it fails. Each program is asked once.
std::vector<Gpu> gpus_known_to(const Command& nvcc);

}  // namespace cubake
