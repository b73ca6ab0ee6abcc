#include "lazy/recipe/recipe.h"

#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/files.h"

namespace cubake::lazy {
namespace {

using nlohmann::json;

/// The library's parser recurses without a limit.
class DepthCheck : public json::json_sax_t {
 public:
  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool key(string_t&) override { return true; }
  bool start_object(size_t) override { return ++depth_ < kDeepest; }
  bool start_array(size_t) override { return ++depth_ < kDeepest; }
  bool end_object() override { return depth_-- > 0; }
  bool end_array() override { return depth_-- > 0; }
  bool parse_error(size_t, const std::string&, const json::exception&) override { return false; }

 private:
  static constexpr int kDeepest = 8;
  int depth_ = 0;
};

json step_to_json(const Step& step) {
  return {{"argv", step.command.argv},
          {"inputs", step.inputs},
          {"outputs", step.outputs},
          {"target", step.target}};
}

void require_plain_name(std::string_view name) {
  if (is_one_of(name, {"", ".", ".."}) || contains_any(name, {"/", std::string_view("\0", 1)})) {
    throw Error("it names a file outside its folder");
  }
}

// The tools run in the work folder. The source is only named, for the text of their outputs.
void require_self_contained(const Words& argv) {
  if (argv.empty()) throw Error("it has an empty command");
  const std::string folder = std::string(kWorkFolder) + '/';
  for (size_t i = 1; i < argv.size(); ++i) {
    if (is_one_of(argv[i - 1], {"--orig_src_file_name", "--orig_src_path_name"}) ||
        argv[i].starts_with("--ident=")) {
      continue;
    }
    const size_t slash = argv[i].find('/');
    if (slash == std::string::npos) continue;
    const bool is_inside =
        argv[i].substr(slash).starts_with(folder) && (slash == 0 || argv[i][slash - 1] == '=');
    require_plain_name(is_inside ? argv[i].substr(slash + folder.size()) : "");
  }
}

Step step_from_json(const json& value, StepKind kind, const std::string& source) {
  Step step{.kind = kind,
            .command = {.argv = value.at("argv")},
            .inputs = value.at("inputs"),
            .outputs = value.at("outputs"),
            .source = source,
            .target = value.at("target")};
  require_self_contained(step.command.argv);
  if (step.inputs.empty() || step.outputs.empty()) throw Error("a step has no files");
  for (const std::string& name : step.inputs + step.outputs) require_plain_name(name);
  return step;
}

Target target_from_json(const json& value) {
  const std::optional<Target> target = parse_nvcc_target(value.get<std::string>());
  if (!target) throw Error("it has an unknown GPU target");
  return *target;
}

ImageRecipe image_from_json(const json& value, const std::string& source) {
  const bool is_cubin = value.contains("assemble");
  ImageRecipe image{
      .image = {target_from_json(value.at("arch")), is_cubin ? ImageKind::kCubin : ImageKind::kPtx,
                target_from_json(value.at("code"))},
      .compile = step_from_json(value.at("compile"), StepKind::kDeviceCompile, source),
      .bundle_argument = value.at("bundle")};
  if (is_cubin) image.assemble = step_from_json(value["assemble"], StepKind::kAssemble, source);
  require_self_contained({"fatbinary", image.bundle_argument});
  return image;
}

}  // namespace

std::vector<size_t> Recipe::images_for(ListedTarget gpu) const {
  Images all;
  for (const ImageRecipe& image : images) all.push_back(image.image);
  const Selection selection = select_images(all, {gpu}, false);
  if (!selection.unserved.empty()) return {};
  const bool has_cubin = std::ranges::any_of(
      selection.kept, [](const Image& image) { return image.kind == ImageKind::kCubin; });
  std::vector<size_t> chosen;
  for (size_t i = 0; i < all.size(); ++i) {
    // PTX is not free here, since each image is compiled by itself.
    const bool is_needed = all[i].kind == ImageKind::kCubin || !has_cubin || gpu.ptx;
    if (is_needed && std::ranges::count(selection.kept, all[i]) != 0) chosen.push_back(i);
  }
  return chosen;
}

GpuSet Recipe::gpus_of(size_t image) const {
  GpuSet gpus;
  for (Gpu gpu = 0; gpu < GpuSet::kEnd; ++gpu) {
    if (std::ranges::count(images_for({{gpu}}), image) != 0) gpus.add(gpu);
  }
  return gpus;
}

std::string encode_recipe(const Recipe& recipe) {
  json value = {{"source", recipe.source},
                {"toolkit",
                 {{"version", recipe.toolkit.version},
                  {"paths", recipe.toolkit.paths},
                  {"digests", recipe.toolkit.digests}}},
                {"kernels", json::array()},
                {"bundle", recipe.bundle_command},
                {"files", json::array()}};
  for (const Kernel& kernel : recipe.kernels) {
    value["kernels"].push_back({kernel.name, kernel.place, kernel.instance});
  }
  for (const ImageRecipe& image : recipe.images) {
    json item = {{"arch", nvcc_spelling(image.image.arch)},
                 {"code", nvcc_spelling(image.image.code)},
                 {"compile", step_to_json(image.compile)},
                 {"bundle", image.bundle_argument}};
    if (image.assemble) item["assemble"] = step_to_json(*image.assemble);
    value["images"].push_back(item);
  }
  for (const auto& [name, chunks] : recipe.files) {
    value["files"].push_back({{"name", name}, {"chunks", chunks}});
  }
  std::string bytes;
  json::to_msgpack(value, bytes);
  return bytes;
}

Recipe decode_recipe(std::string_view text) try {
  DepthCheck check;
  if (!json::sax_parse(text, &check, json::input_format_t::msgpack)) throw Error("it is malformed");
  const json value = json::from_msgpack(text);
  const json& toolkit = value.at("toolkit");
  Recipe recipe{.digest = digest_of(text),
                .source = value.at("source"),
                .toolkit = {toolkit.at("version"), toolkit.at("paths"), toolkit.at("digests")},
                .bundle_command = value.at("bundle")};
  require_self_contained(recipe.bundle_command);
  for (const json& kernel : value.at("kernels")) {
    recipe.kernels.push_back({kernel.at(0), kernel.at(1), kernel.at(2)});
  }
  for (const json& image : value.at("images")) {
    recipe.images.push_back(image_from_json(image, recipe.source));
  }
  for (const json& file : value.at("files")) {
    require_plain_name(file.at("name").get<std::string>());
    recipe.files[file.at("name")] = file.at("chunks");
  }
  return recipe;
} catch (const json::exception&) {
  throw Error("it is malformed");
}

Recipe read_recipe(const Record& record) { return decode_recipe(record.decompressed()); }

}  // namespace cubake::lazy
