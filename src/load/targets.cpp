#include "load/targets.h"

#include <fmt/format.h>

#include <cctype>
#include <map>
#include <set>

#include "arch/gpus.h"
#include "gpu/images.h"
#include "load/flags.h"
#include "support/error.h"
#include "support/files.h"
#include "toolchain/ask.h"

namespace cubake::load {
namespace {

// Empty unless the driver publishes it and all GPUs are alike.
std::string model_of_gpus() {
  const std::string folder = "/proc/driver/nvidia/gpus/";
  std::set<std::string> models;
  for (const std::string& address : list_folder(folder)) {
    const std::string text = try_read_file(folder + address + "/information").value_or("");
    models.insert(text.substr(0, text.find('\n')));
  }
  return models.size() == 1 && !contains(*models.begin(), "Unknown") ? *models.begin() : "";
}

// torch adds PTX to the last of a generation such as `Ampere`, but not of `Ampere+Tegra`.
bool is_generation_with_ptx(std::string_view item) {
  return std::ranges::all_of(item, [](unsigned char letter) { return std::isalpha(letter) != 0; });
}

Targets each_once(const Targets& targets) {
  std::map<Target, bool> has_ptx;
  for (const auto& [target, ptx] : targets) has_ptx[target] |= ptx;
  Targets merged;
  for (const auto& [target, ptx] : has_ptx) merged.push_back({target, ptx});
  return merged;
}

}  // namespace

std::string Gpus::ask_driver() const {
  const std::string model = model_of_gpus();
  const std::string saved_list = join_path(folder_name("gpus", digest_of(model)), "list");
  for (const std::string& path : model.empty() ? Words() : store_.paths_of(saved_list)) {
    std::string list = try_read_file(path).value_or("");
    if (list.ends_with('\n')) return list;
  }
  std::string list = format_target_list(visible_gpus(env_));
  try {
    if (!model.empty() && !list.empty())
      store_.write(saved_list, list + '\n', Store::Kind::kShared);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the driver will be asked again.
  }
  return list;
}

const Targets& Gpus::present() {
  if (!present_) present_ = parse_target_list(known_.empty() ? ask_driver() : known_);
  return *present_;
}

Targets listed_targets(const Environment& env, const std::string& arch) {
  const std::string variable(trim(env.get("TORCH_CUDA_ARCH_LIST")));
  const std::string& list = variable.empty() ? arch : variable;
  if (contains(to_lower(list), "native")) return {};
  Targets targets;
  for (const std::string_view item : split_fields(list, " \t\r\n,;")) {
    try {
      std::ranges::copy(parse_target_list(item), std::back_inserter(targets));
    } catch (const Error& error) {
      throw Error(std::string("TORCH_CUDA_ARCH_LIST: ") + error.what());
    }
    targets.back().ptx |= is_generation_with_ptx(item);
  }
  return each_once(targets);
}

Targets targets_for(const Targets& gpus, const Words& nvcc, const Environment& env) {
  const std::string known = ask(nvcc + Words{"--list-gpu-arch"}, env).out;
  Gpu newest = 0;
  for (const std::string_view name : split_fields(known)) {
    newest = std::max(newest, parse_number<Gpu>(text_after(name, "compute_", "")).value_or(0));
  }
  Targets targets = gpus;
  for (ListedTarget& item : targets) {
    if (newest != 0) item.target.number = std::min(item.target.number, newest);
  }
  targets.back().ptx = true;
  return each_once(targets);
}

bool serves_all(const Targets& targets, const Targets& gpus) {
  return std::ranges::all_of(gpus, [&](const ListedTarget& gpu) {
    return std::ranges::any_of(targets, [&](const ListedTarget& item) {
      return runs_on({item.target, ImageKind::kCubin, item.target}, gpu.target.number) ||
             (item.ptx && runs_on({item.target, ImageKind::kPtx, item.target}, gpu.target.number));
    });
  });
}

Words gencode_flags(const Targets& targets) {
  Words flags;
  for (const auto& [target, ptx] : targets) {
    const std::string number = nvcc_spelling(target);
    flags.push_back(fmt::format("-gencode=arch=compute_{0},code=sm_{0}", number));
    if (ptx) flags.push_back(fmt::format("-gencode=arch=compute_{0},code=compute_{0}", number));
  }
  std::ranges::sort(flags);
  return flags;
}

bool names_targets(const Words& nvcc_flags) {
  return !values_of(nvcc_flags, {"-arch", "-gencode", "--gpu-architecture", "--generate-code"})
              .empty();
}

Words without_native(const Words& nvcc_flags, Gpus& gpus) {
  Words flags;
  for (size_t i = 0; i < nvcc_flags.size(); ++i) {
    const bool has_value = contains(nvcc_flags[i], "=") || i + 1 == nvcc_flags.size();
    const std::string option = nvcc_flags[i] + (has_value ? "" : "=" + nvcc_flags[i + 1]);
    if (is_one_of(option, {"-arch=native", "--gpu-architecture=native"}) &&
        !gpus.present().empty()) {
      flags = flags + gencode_flags(gpus.present());
      i += has_value ? 0 : 1;
    } else {
      flags.push_back(nvcc_flags[i]);
    }
  }
  return flags;
}

}  // namespace cubake::load
