#include "compiler/nvcc/targets.h"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "compiler/nvcc/option_table.h"
#include "plan/words.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace cubake {
namespace {

constexpr Seconds kListingTimeout = 20;
constexpr size_t kMaxImages = 256;
// In the order of ImageKind.
constexpr std::string_view kImagePrefixes[] = {"sm_", "compute_", "lto_"};

Error unreadable(std::string_view value) {
  return Error(fmt::format("the target '{}' is not understood", value.substr(0, 60)));
}

// The image that `name` stands for, made from the virtual architecture of the same number.
Image image_named(std::string_view name) {
  for (const ImageKind kind : {ImageKind::kCubin, ImageKind::kPtx, ImageKind::kLto}) {
    const std::string_view prefix = kImagePrefixes[static_cast<size_t>(kind)];
    if (!name.starts_with(prefix)) continue;
    if (const auto target = parse_nvcc_target(name.substr(prefix.size()))) {
      return {*target, kind, *target};
    }
  }
  throw unreadable(name);
}

Image image_from(std::string_view arch, std::string_view code) {
  const Image source = image_named(arch);
  if (source.kind != ImageKind::kPtx) throw unreadable(arch);
  Image image = image_named(code);
  image.arch = source.arch;
  return image;
}

// Other text stays where it is, and so may use any quoting that nvcc takes.
bool may_bear_on_targets(std::string_view flags) {
  const std::vector<std::string_view> words = split_fields(flags, " \t\r\n\"'");
  return std::any_of(words.begin(), words.end(), [](std::string_view word) {
    return starts_with_any(
        word, {"-arch", "-code", "-gencode", "--gpu-", "--generate-code", "-optf", "--options-file",
               "-dc", "--device-", "-rdc", "--relocatable-", "-dl", "--dlink-", "-lto", "--lto",
               "-o", "--output-"});
  });
}

}  // namespace

NvccTargets::NvccTargets(Command command, const ToolkitGpus& toolkit_gpus)
    : command_(std::move(command)) {
  if (command_.argv.empty()) return;
  const Words arguments(command_.argv.begin() + 1, command_.argv.end());
  command_.argv.resize(1);
  read_variable("NVCC_PREPEND_FLAGS");
  read_words(arguments);
  read_variable("NVCC_APPEND_FLAGS");
  read_arch_and_code(toolkit_gpus);
  relocatable_ &= !links_device_code_;
}

void NvccTargets::read_variable(std::string_view name) {
  const std::string flags = command_.env.get(name);
  if (!may_bear_on_targets(flags)) return;
  command_.env = command_.env.without(name);
  read_words(split_nvcc_variable(name, flags));
}

void NvccTargets::read_words(const Words& words) {
  for (size_t i = 0; i < words.size(); ++i) {
    const NvccWord word = read_nvcc_word(words[i]);
    const size_t first = i;
    if (word.value_follows && ++i == words.size()) throw Error(words[first] + " has no value");
    const std::string_view value = word.value_follows ? std::string_view(words[i]) : word.value;
    const std::string_view name = word.option != nullptr ? word.option->short_name : "";
    if (name == "optf") {
      read_options_files(value);
      continue;
    }
    if (word.option != nullptr && word.option->role == NvccRole::kTargets) {
      if (targets_at_ == 0) targets_at_ = command_.argv.size();
      if (name == "gencode") read_gencode(value);
      if (name == "arch") arch_ = value;
      if (name == "code") codes_.emplace_back(value);
      continue;
    }
    if (name == "o") output_ = value;
    if (name == "odir") output_folder_ = value;
    if (name == "dc" || (name == "rdc" && value == "true")) relocatable_ = true;
    if (name == "dlink") links_device_code_ = true;
    if (is_one_of(name, {"dlto", "lto"})) dlto_ = true;
    if (!words[first].starts_with('-')) inputs_.push_back(words[first]);
    command_.argv.insert(command_.argv.end(), words.begin() + first, words.begin() + i + 1);
  }
}

void NvccTargets::read_options_files(std::string_view names) {
  for (const std::string_view name : split(names, ',')) {
    if (++files_ > kMaxOptionsFiles) throw Error("too many options files");
    const std::string text = read_options_file(join_path(command_.cwd, name));
    if (may_bear_on_targets(text)) {
      read_words(split_nvcc_flags(text));
    } else {
      command_.argv.insert(command_.argv.end(), {"--options-file", std::string(name)});
    }
  }
}

// arch=compute_80,code=[sm_80,compute_80], in either order, and with quotation marks for brackets.
void NvccTargets::read_gencode(std::string_view value) {
  has_gencode_ = true;
  std::string_view arch;
  std::vector<std::string_view> codes;
  const bool has_list = value.find_first_of("[\"") != value.npos;
  for (const std::string_view field : split_fields(value, ",[]\" ")) {
    if (field.starts_with("arch=") && arch.empty()) {
      arch = field.substr(5);
    } else if (field.starts_with("code=") && codes.empty()) {
      if (field.size() > 5) codes.push_back(field.substr(5));
    } else if (has_list) {
      codes.push_back(field);
    } else {
      throw unreadable(value);
    }
  }
  if (codes.empty()) throw unreadable(value);
  for (const std::string_view code : codes) add(image_from(arch, code));
}

void NvccTargets::read_arch_and_code(const ToolkitGpus& toolkit_gpus) {
  for (const std::string& list : codes_) {
    for (const std::string_view code : split(list, ',')) add(image_from(arch_, code));
  }
  if (arch_.empty() || !codes_.empty()) return;
  if (arch_ == "native") {
    images_.clear();
  } else if (is_one_of(arch_, {"all", "all-major"})) {
    const std::vector<Gpu> gpus = toolkit_gpus();
    if (gpus.empty()) throw Error("nvcc does not say what -arch=all stands for");
    for (const Gpu gpu : gpus) {
      if (arch_ == "all" || gpu % 10 == 0 || gpu == gpus.front()) {
        add({{gpu}, ImageKind::kCubin, {gpu}});
      }
    }
    const Target newest_major{gpus.back() - gpus.back() % 10};
    add({newest_major, ImageKind::kPtx, newest_major});
  } else {
    // -arch=sm_90a is sm_90a, compute_90a and compute_90.
    const Image image = image_named(arch_);
    add(image);
    const ImageKind portable = image.kind == ImageKind::kCubin ? ImageKind::kPtx : image.kind;
    for (const Target target : {image.arch, Target{image.arch.number}}) {
      add({target, portable, target});
    }
  }
}

void NvccTargets::add(const Image& image) {
  if (images_.size() == kMaxImages) throw Error("it has too many targets");
  if (std::find(images_.begin(), images_.end(), image) == images_.end()) images_.push_back(image);
}

Words NvccTargets::outputs() const {
  Words names = {output_};
  if (output_.empty()) {
    names = {"a.out", "a.a", "a_dlink.o", "a_dlink.fatbin"};
    for (const std::string& input : inputs_) {
      const std::string stem(without_extension(base_name(input)));
      names.insert(names.end(), {stem + ".o", stem + ".fatbin", stem + ".cu.cpp.ii"});
    }
  }
  Words paths;
  for (const std::string& name : names) {
    paths.push_back(join_path(command_.cwd, name));
    if (output_folder_.empty()) continue;
    paths.push_back(join_path(join_path(command_.cwd, output_folder_), name));
  }
  return paths;
}

Command NvccTargets::with_only(const Images& kept) const {
  Words options;
  if (dlto_ && !has_gencode_ && codes_.empty()) {
    // Beside -dlto, a compile takes no -gencode, and -arch takes one target.
    const Image& first = kept.front();
    const auto differs = [&](const Image& image) { return image.arch.number != first.arch.number; };
    if (!arch_.starts_with("all") || std::any_of(kept.begin(), kept.end(), differs)) {
      throw Error("with -dlto, nvcc takes one target or all");
    }
    options.push_back("-arch=sm_" + nvcc_spelling(first.arch));
  } else {
    for (const Image& image : kept) {
      options.push_back(fmt::format("-gencode=arch=compute_{},code={}{}", nvcc_spelling(image.arch),
                                    kImagePrefixes[static_cast<size_t>(image.kind)],
                                    nvcc_spelling(image.code)));
    }
  }
  Command command = command_;
  command.argv.insert(command.argv.begin() + targets_at_, options.begin(), options.end());
  return command;
}

std::vector<Gpu> gpus_known_to(const Command& nvcc) {
  static std::mutex mutex;
  static std::map<std::string, std::vector<Gpu>> answers;
  const std::scoped_lock lock(mutex);
  const auto [answer, is_new] = answers.try_emplace(nvcc.program);
  std::vector<Gpu>& gpus = answer->second;
  if (!is_new) return gpus;
  const Command listing{nvcc.program,
                        {nvcc.argv.front(), "--list-gpu-code"},
                        nvcc.cwd,
                        nvcc.env.without("NVCC_PREPEND_FLAGS").without("NVCC_APPEND_FLAGS")};
  for (const auto& [target, ptx] :
       parse_target_list(run_captured(listing, {.timeout = kListingTimeout}).out)) {
    if (target.suffix == 0) gpus.push_back(target.number);
  }
  return gpus;
}

}  // namespace cubake
